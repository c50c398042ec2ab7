#pragma once

#include "k8s/controller/writer.h"
#include "runners/summerwind/controllers/tracker.h"

namespace autoscaler::runners::summerwind {

// Clears away what a runner leaves beside its pod, and makes its volumes available to later ones.
class Sweeper {
 public:
  // All of these must outlive it.
  struct Parts {
    Loop& loop;
    k8s::Client& client;
    Inventory& inventory;
    Tracker& tracker;
    k8s::Writer& writer;
    EventRecorder& events;
  };

  Sweeper(Parts parts, k8s::Gate& gate);

  // The pods and Secrets that its container hooks made for jobs.
  k8s::Writer::Written remove_linked(k8s::ObjectKey runner);

  // Has each claim say whether it outlasts its runner.
  k8s::Writer::Written mark_claims(RunnerSnapshot snapshot);
  k8s::Writer::Written release_claims(k8s::ObjectKey runner, RunnerSnapshot snapshot);

 private:
  Task<k8s::StepResult> recycle(k8s::ObjectKey key);

  Parts parts_;
  k8s::Controller volumes_;
};

}  // namespace autoscaler::runners::summerwind
