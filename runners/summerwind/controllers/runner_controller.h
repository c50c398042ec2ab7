#pragma once

#include "runners/summerwind/controllers/starter.h"
#include "runners/summerwind/controllers/sweeper.h"
#include "runners/summerwind/controllers/unregistrar.h"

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
    RunnerLists& runner_lists;
    Starter& starter;
    Unregistrar& unregistrar;
    Sweeper& sweeper;
  };

  RunnerController(Parts parts, k8s::Gate& gate);

 private:
  Task<k8s::StepResult> step(k8s::ObjectKey key);

  // Each takes the actions of its sort, and does nothing for the rest.
  void note_down(Action action, const k8s::ObjectKey& key, const RunnerSnapshot& snapshot);
  std::optional<k8s::Writer::Written> write(Action action, const k8s::ObjectKey& key,
                                            const RunnerSnapshot& snapshot);

  void give_up_on_registration(const k8s::ObjectKey& key, const RunnerSnapshot& snapshot);
  k8s::Writer::Written retire(RunnerSnapshot snapshot);
  k8s::Writer::Written delete_owner(k8s::ObjectKey key, RunnerSnapshot snapshot);
  k8s::Writer::Written release_pod(RunnerSnapshot snapshot);

  Parts parts_;
  k8s::Controller controller_;
};

}  // namespace autoscaler::runners::summerwind
