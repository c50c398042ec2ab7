#pragma once

#include <map>

#include "k8s/controller/controller.h"
#include "k8s/leadership/gate.h"
#include "scaling/budgets/budget.h"
#include "scaling/reports/write_counts.h"

namespace autoscaler::scaling {

// Their name among the WriteCounts.
inline constexpr std::string_view budget_writes = "budget";

// Writes each RunnerBudget's status, at most once a second. Its arguments must outlive it.
class BudgetStatusWriter {
 public:
  BudgetStatusWriter(Loop& loop, k8s::Store<Budget>& budgets, k8s::Gate& gate, WriteCounts& writes);

  void set(const k8s::ObjectKey& budget, const BudgetStatus& status);

 private:
  struct Wanted {
    k8s::Uid uid;
    BudgetStatus status;

    MonoTime rests_until;
  };

  Task<k8s::StepResult> step(k8s::ObjectKey key);

  Loop& loop_;
  k8s::Store<Budget>& budgets_;
  k8s::Gate& gate_;
  WriteCounts& writes_;
  std::map<k8s::ObjectKey, Wanted> wanted_;
  k8s::Controller controller_;
};

}  // namespace autoscaler::scaling
