#pragma once

#include "runners/summerwind/controllers/parts.h"

namespace autoscaler::runners {

// Clears away what a runner leaves beside its pod, and makes its volumes available to later ones.
// `client` must outlive it.
class Sweeper {
 public:
  Sweeper(Parts parts, k8s::Client& client);

  // The pods and Secrets that its container hooks made for jobs.
  Writer::Written remove_linked(k8s::ObjectKey runner);

  Writer::Written release_claims(k8s::ObjectKey runner, RunnerSnapshot snapshot);

 private:
  Task<Outcome> recycle(k8s::ObjectKey key);

  Parts parts_;
  k8s::Client& client_;
  k8s::WorkQueue volumes_;
};

}  // namespace autoscaler::runners
