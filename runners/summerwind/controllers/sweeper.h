#pragma once

#include "k8s/controller/writer.h"
#include "runners/summerwind/controllers/tracker.h"

namespace autoscaler::runners::summerwind {

// Clears away what a runner leaves beside its pod.
class Sweeper {
 public:
  // All of these must outlive it.
  struct Parts {
    k8s::Client& client;
    Inventory& inventory;
    Tracker& tracker;
    k8s::Writer& writer;
    EventRecorder& events;
  };

  explicit Sweeper(Parts parts) : parts_(parts) {}

  // The pods and Secrets that its container hooks made for jobs.
  k8s::Writer::Written remove_linked(k8s::ObjectKey runner);

  // Has each claim say whether it outlasts its runner.
  k8s::Writer::Written mark_claims(RunnerSnapshot snapshot);
  k8s::Writer::Written release_claims(k8s::ObjectKey runner, RunnerSnapshot snapshot);

 private:
  Parts parts_;
};

}  // namespace autoscaler::runners::summerwind
