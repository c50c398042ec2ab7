#pragma once

#include "k8s/controller/work_queue.h"
#include "k8s/controller/writer.h"
#include "runners/lifecycle/tokens.h"
#include "runners/summerwind/controllers/field_checker.h"
#include "runners/summerwind/controllers/registrar.h"
#include "runners/summerwind/controllers/tracker.h"
#include "runners/summerwind/controllers/volume_keeper.h"
#include "runners/summerwind/render/pod.h"

namespace autoscaler::runners::summerwind {

// Makes a runner's objects, and keeps its token good until it starts.
class Starter {
 public:
  // All of these must outlive it.
  struct Parts {
    Loop& loop;
    const Settings& settings;
    Inventory& inventory;
    Tracker& tracker;
    k8s::Writer& writer;
    EventRecorder& events;
    FieldChecker& fields;
    Access& access;
    Registrar& registrar;
    VolumeKeeper& volumes;
    k8s::TerminatingNamespaces& terminating;
  };

  explicit Starter(Parts parts) : parts_(parts), tokens_(parts.loop) {}

  Task<k8s::StepResult> start(k8s::ObjectKey key, RunnerSnapshot snapshot);
  Task<k8s::StepResult> renew_token(k8s::ObjectKey key, RunnerSnapshot snapshot);

 private:
  Task<k8s::StepResult> make_pod(PodOrder order, Template source, RunnerSnapshot snapshot);

  // Nothing once it exists; otherwise what the step comes to.
  Task<std::optional<k8s::StepResult>> make_companion(k8s::ObjectKey key, Manifest manifest);
  // Nothing once the Secret holds a good token; otherwise what the step comes to.
  Task<std::optional<k8s::StepResult>> provide_token(PodOrder order, RegistrationScope registration,
                                                     github::GroupName group,
                                                     RunnerSnapshot snapshot);

  // The runner's id once the Secret holds its config; otherwise what the step comes to.
  Task<Result<github::RunnerId, k8s::StepResult>> provide_config(PodOrder order, JitProfile profile,
                                                                 RunnerSnapshot snapshot);

  k8s::StepResult without_access(const k8s::ObjectKey& key, const Error& error);
  k8s::StepResult refused(const k8s::ObjectKey& key, std::string_view what,
                          const k8s::ApiError& error);

  Parts parts_;
  Tokens tokens_;
};

}  // namespace autoscaler::runners::summerwind
