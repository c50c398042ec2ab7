#pragma once

#include <map>

#include "k8s/controller/controller.h"
#include "runners/summerwind/controllers/tracker.h"

namespace autoscaler::runners::summerwind {

// A controller for each kind of workload, since names may repeat among them. All of its arguments
// must outlive it.
class PerKind {
 public:
  using Step = std::function<Task<k8s::StepResult>(PoolId)>;

  PerKind(Loop& loop, const k8s::Controller::Options& options, const Step& step,
          Inventory& inventory, Tracker& tracker, k8s::Gate& gate) {
    for (const Kind kind : workload_kinds) {
      const auto step_for_key = [step, kind](k8s::ObjectKey key) {
        return step({kind, std::move(key)});
      };
      controllers_.try_emplace(kind, loop, options, step_for_key)
          .first->second.watches(tracker.pool_changed, kind)
          .gated_by(gate);
    }
    controllers_.at(kinds::deployment)
        .owns(inventory.workloads(kinds::replica_set), kinds::deployment);
  }

 private:
  std::map<Kind, k8s::Controller> controllers_;
};

}  // namespace autoscaler::runners::summerwind
