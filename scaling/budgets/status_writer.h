#pragma once

#include <map>

#include "k8s/resources.h"
#include "k8s/work_queue.h"
#include "scaling/authority.h"
#include "scaling/hra/stats.h"

namespace autoscaler::scaling {

// Writes each RunnerBudget's status, at most once a second. Its arguments must outlive it.
class BudgetStatusWriter {
 public:
  BudgetStatusWriter(Loop& loop, k8s::Store<k8s::Budget>& budgets, Authority& authority,
                     Stats& stats);

  void set(const k8s::ObjectKey& budget, const k8s::BudgetStatus& status);

 private:
  struct Wanted {
    k8s::Uid uid;
    k8s::BudgetStatus status;

    MonoTime rests_until;
  };

  Task<k8s::WorkQueue::Outcome> step(k8s::ObjectKey key);

  Loop& loop_;
  k8s::Store<k8s::Budget>& budgets_;
  Authority& authority_;
  Stats& stats_;
  std::map<k8s::ObjectKey, Wanted> wanted_;
  k8s::WorkQueue queue_;
};

}  // namespace autoscaler::scaling
