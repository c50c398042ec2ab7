#pragma once

#include "scaling/hra/pools.h"
#include "scaling/manager.h"

// What `doctor` checks of HRAs.
namespace autoscaler::scaling::hra {

void check_pools(Manager& manager, const Cluster& cluster, const Pools& pools, Checkup& checkup);

// What is inert beside ARC's manager, and which counts would change without it. It blocks on the
// loop.
void check_cutover(Manager& manager, const Cluster& cluster, const Pools& pools,
                   BudgetSelection& budgets, Checkup& checkup);

}  // namespace autoscaler::scaling::hra
