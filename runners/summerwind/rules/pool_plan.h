#pragma once

#include <vector>

#include "runners/summerwind/rules/demand.h"

// How many runners a pool adds, and which ones leave.
namespace autoscaler::runners::summerwind {

struct PoolSnapshot : PoolMembers {
  // The set that new runners belong to; null if there is none, or its template has a fault.
  WorkloadPtr parent() const;

  WorkloadPtr pool;
  std::vector<WorkloadPtr> replica_sets;  // Of a RunnerDeployment.
  bool awaits_count = false;
  bool awaits_ceiling = false;
};

PoolPlan plan_pool(const PoolSnapshot& snapshot);

}  // namespace autoscaler::runners::summerwind
