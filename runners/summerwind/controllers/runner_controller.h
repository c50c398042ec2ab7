#pragma once

#include "runners/summerwind/controllers/starter.h"
#include "runners/summerwind/controllers/sweeper.h"

namespace autoscaler::runners::summerwind {

// Takes each runner through its life, one planned action a step.
class RunnerController {
 public:
  // All of these must outlive it.
  struct Parts {
    Loop& loop;
    const Settings& settings;
    Inventory& inventory;
    Tracker& tracker;
    k8s::Writer& writer;
    EventRecorder& events;
    Registrar& registrar;
    Starter& starter;
    Sweeper& sweeper;
    VolumeKeeper& volumes;
  };

  RunnerController(Parts parts, k8s::Gate& gate);

 private:
  Task<k8s::StepResult> step(k8s::ObjectKey key);
  Task<k8s::StepResult> act(const RunnerPlan& plan, const k8s::ObjectKey& key,
                            const RunnerSnapshot& snapshot);

  k8s::Writer::Written retire(RunnerSnapshot snapshot);
  k8s::Writer::Written delete_owner(k8s::ObjectKey key, RunnerSnapshot snapshot);
  k8s::Writer::Written release_pod(RunnerSnapshot snapshot);

  Parts parts_;
  k8s::Controller controller_;
};

}  // namespace autoscaler::runners::summerwind
