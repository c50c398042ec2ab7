#pragma once

#include "github/actions/runners.h"
#include "k8s/controller/writer.h"
#include "runners/summerwind/controllers/tracker.h"

namespace autoscaler::runners::summerwind {

// Removes runners at GitHub. It has queues of its own, so that no pod waits for a slow GitHub.
class Unregistrar {
 public:
  // All of these must outlive it.
  struct Parts {
    Loop& loop;
    const Settings& settings;
    Inventory& inventory;
    Tracker& tracker;
    k8s::Writer& writer;
    EventRecorder& events;
    Access& access;
  };

  Unregistrar(Parts parts, k8s::Gate& gate);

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

  Task<k8s::StepResult> step(k8s::ObjectKey key);
  Task<k8s::StepResult> step_stopped(k8s::ObjectKey key);
  Task<Result<github::Removal>> remove(Pod pod);
  k8s::StepResult retry(const k8s::ObjectKey& key, Duration delay);

  Parts parts_;
  std::map<k8s::ObjectKey, Leftover> leftovers_;  // Only its own step removes one.
  k8s::Controller live_;
  k8s::WorkQueue stopped_;  // It writes nothing to the cluster, so it needs no gate.
};

}  // namespace autoscaler::runners::summerwind
