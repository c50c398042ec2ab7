#pragma once

#include "runners/evryfs/controllers/parts.h"
#include "scaling/budgets/rations.h"

namespace autoscaler::runners::evryfs {

// Makes and dismisses a pool's pods, and writes its status.
class PoolController {
 public:
  PoolController(Parts parts, k8s::Gate& gate);

 private:
  Task<k8s::StepResult> step(k8s::ObjectKey key);
  std::optional<scaling::RationedPool> for_budgets(const k8s::ObjectKey& key) const;
  void follow(const Pool& pool, const PoolSnapshot& snapshot, const Plan& plan);
  k8s::Writer::Written dismiss(PoolPtr pool, std::vector<Dismissal> dismissals);
  // Before this, it gets no pod. The greatest time if it waits for a token.
  MonoTime held_until(const Pool& pool) const;
  k8s::Writer::Written add_pods(PoolPtr pool, int count);
  k8s::Writer::Written write_status(PoolPtr pool);
  Task<k8s::StepResult> release(PoolPtr pool, std::vector<Member> members);

  Parts parts_;
  scaling::Rations rations_;
  k8s::Controller controller_;
};

}  // namespace autoscaler::runners::evryfs
