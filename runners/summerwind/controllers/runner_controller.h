#pragma once

#include "runners/summerwind/controllers/starter.h"
#include "runners/summerwind/controllers/sweeper.h"
#include "runners/summerwind/controllers/unregistrar.h"

namespace autoscaler::runners {

// Takes each runner through its life, one planned action a step. `client` must outlive it.
class RunnerController {
 public:
  RunnerController(Parts parts, k8s::Client& client);

  void add(const k8s::ObjectKey& runner) { queue_.add(runner); }

 private:
  Task<Outcome> step(k8s::ObjectKey key);

  // Each takes the actions of its sort, and does nothing for the rest.
  void note_down(Action action, const k8s::ObjectKey& key, const RunnerSnapshot& snapshot);
  std::optional<Writer::Written> write(Action action, const k8s::ObjectKey& key,
                                       const RunnerSnapshot& snapshot);

  void give_up_on_registration(const k8s::ObjectKey& key, const RunnerSnapshot& snapshot);
  Writer::Written retire(RunnerSnapshot snapshot);
  Writer::Written delete_owner(k8s::ObjectKey key, RunnerSnapshot snapshot);
  Writer::Written release_pod(RunnerSnapshot snapshot);

  Parts parts_;
  Starter starter_;
  Unregistrar unregistrar_;
  Sweeper sweeper_;
  k8s::WorkQueue queue_;
};

}  // namespace autoscaler::runners
