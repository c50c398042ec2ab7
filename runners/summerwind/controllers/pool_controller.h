#pragma once

#include "runners/summerwind/controllers/status_writer.h"

namespace autoscaler::runners {

// Decides which runners each pool has. It only orders and dismisses them, in memory, so that no
// slow runner holds up the next decision.
class PoolController {
 public:
  explicit PoolController(Parts parts);

  void add(const PoolId& pool);

 private:
  Task<Outcome> step(PoolId pool);
  void follow_template(const PoolId& pool, const Workload& workload);
  void order(const PoolId& pool, const PoolSnapshot& snapshot, int count);
  void dismiss(const PoolId& pool, const PoolSnapshot& snapshot, std::vector<Dismissal> dismissals);
  bool knows_who_is_busy(const PoolId& pool, const PoolSnapshot& snapshot);

  Writer::Written hold(PoolSnapshot snapshot);
  Writer::Written add_replica_set(PoolId pool, WorkloadPtr deployment);
  Writer::Written adopt(PoolSnapshot snapshot);

  Parts parts_;
  StatusWriter statuses_;
  PoolQueue queue_;
};

}  // namespace autoscaler::runners
