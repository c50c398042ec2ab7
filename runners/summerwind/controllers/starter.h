#pragma once

#include "runners/lifecycle/tokens.h"
#include "runners/summerwind/controllers/parts.h"
#include "runners/summerwind/render/pod.h"

namespace autoscaler::runners {

// Makes a runner's objects, and keeps its token good until it starts.
class Starter {
 public:
  explicit Starter(Parts parts) : parts_(parts), tokens_(parts.loop) {}

  Task<Outcome> start(k8s::ObjectKey key, RunnerSnapshot snapshot);
  Task<Outcome> renew_token(k8s::ObjectKey key, RunnerSnapshot snapshot);

 private:
  Task<Outcome> make_pod(PodOrder order, Template source, RunnerSnapshot snapshot);

  // Nothing once the Secret holds a good token; otherwise what the step comes to.
  Task<std::optional<Outcome>> provide_token(PodOrder order, RegistrationScope registration,
                                             RunnerSnapshot snapshot);

  Outcome without_access(const k8s::ObjectKey& key, const Error& error);
  Outcome refused(const k8s::ObjectKey& key, std::string_view what, const k8s::ApiError& error);

  Parts parts_;
  Tokens tokens_;
};

}  // namespace autoscaler::runners
