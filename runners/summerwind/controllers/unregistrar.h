#pragma once

#include "github/actions/runners.h"
#include "runners/summerwind/controllers/parts.h"

namespace autoscaler::runners {

// Removes runners at GitHub. It has queues of its own, so that no pod waits for a slow GitHub.
class Unregistrar {
 public:
  explicit Unregistrar(Parts parts);

  // For a runner that is leaving. Its pod gets the verdict as an annotation.
  void add(const k8s::ObjectKey& runner) { live_.add(runner); }

  // For one whose pod has stopped, and so is not kept waiting. This is tried for an hour.
  void add_stopped(const Pod& pod);

 private:
  struct Leftover {
    Pod pod;
    MonoTime give_up;
    Backoff backoff{1s, 1min};
  };

  Task<Outcome> step(k8s::ObjectKey key);
  Task<Outcome> step_stopped(k8s::ObjectKey key);
  Task<Result<github::Removal>> remove(Pod pod);
  Outcome retry(const k8s::ObjectKey& key, Duration delay);

  Parts parts_;
  std::map<k8s::ObjectKey, Leftover> leftovers_;  // Only its own step removes one.
  k8s::WorkQueue live_;
  k8s::WorkQueue stopped_;
};

}  // namespace autoscaler::runners
