#pragma once

#include "scaling/budgets/rations.h"
#include "scaling/hra/pools.h"

namespace autoscaler::scaling::hra {

// Puts the targets that have no HRA, or only a broken one, under the budgets. Its arguments must
// outlive it.
class UndrivenTargets {
 public:
  UndrivenTargets(Manager& manager, const Pools& pools, k8s::Gate& gate);

  bool idle() const;

 private:
  std::optional<RationedPool> describe(const TargetRef& ref) const;
  void review(const TargetRef& ref);
  void claim(const TargetRef& ref);

  Targets& targets_;
  const Pools& pools_;
  std::map<k8s::Kind, Rations> rations_;
  std::map<TargetRef, int> busy_;
};

}  // namespace autoscaler::scaling::hra
