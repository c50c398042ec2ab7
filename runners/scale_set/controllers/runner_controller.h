#pragma once

#include "runners/lifecycle/scope_queues.h"
#include "runners/scale_set/controllers/starter.h"

namespace autoscaler::runners::scale_set {

// Makes and removes each runner's objects, one write at a time, as plan_runner() says.
class RunnerController {
 public:
  explicit RunnerController(Parts parts);

 private:
  void on_change(const k8s::ObjectKey& key);
  bool is_ours(const RunnerSnapshot& snapshot, const k8s::ObjectKey& key) const;
  Task<k8s::StepResult> step(k8s::ObjectKey key);
  Task<k8s::StepResult> act(Action action, k8s::ObjectKey key, RunnerSnapshot snapshot);
  k8s::Writer::Written retire(RunnerPtr runner);
  Task<k8s::StepResult> unregister(RunnerPtr runner);
  k8s::Writer::Written release(RunnerPtr runner);

  Parts parts_;
  Starter starter_;
  ScopeQueues queues_;
};

}  // namespace autoscaler::runners::scale_set
