#pragma once

#include "runners/gitlab_runner/inventory.h"
#include "scaling/manager.h"

namespace autoscaler::runners::gitlab_runner {

// Counts each pool's job pods against the budgets that select it. gitlab-runner makes them, so they
// cannot be held back, and the other pools share what is left. Its arguments must outlive it.
class BudgetCounter {
 public:
  BudgetCounter(scaling::Manager& manager, Inventory& inventory);

 private:
  void count(const PoolId& id);
  Task<> count_soon();

  Loop& loop_;
  scaling::Budgets& budgets_;
  const Inventory& inventory_;
  bool is_due_ = false;
};

}  // namespace autoscaler::runners::gitlab_runner
