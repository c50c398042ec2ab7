#pragma once

#include <cstdint>
#include <map>

#include "k8s/work_queue.h"
#include "scaling/pools.h"
#include "scaling/rules/replicas.h"
#include "scaling/status_writer.h"

namespace autoscaler::scaling {

// Keeps each target's replicas at what its HRA asks for, whatever changed either of them. Its
// arguments must outlive it.
class ReplicaController {
 public:
  // `ledger` is null when this process takes no deliveries.
  ReplicaController(Loop& loop, Cluster& cluster, Pools& pools, const LedgerWriter* ledger,
                    Duration default_scale_down_delay, Stats& stats);

  bool idle() const { return queue_.idle() && statuses_.idle(); }

 private:
  // What we last saw or made of a pool. Only the pool's own step changes or removes it.
  struct Memory {
    std::int64_t target_generation = -1;
    MonoTime target_changed_by_others;
    bool warned_of_unread_fields = false;
  };

  Task<k8s::WorkQueue::Outcome> step(k8s::ObjectKey key);
  Task<k8s::ApiResult<>> write_target(std::shared_ptr<const k8s::Hra> hra,
                                      std::shared_ptr<const k8s::Target> target, ReplicaPlan plan);

  Loop& loop_;
  Cluster& cluster_;
  Pools& pools_;
  Duration default_scale_down_delay_;
  Stats& stats_;
  StatusWriter statuses_;
  k8s::WorkQueue queue_;
  std::map<k8s::ObjectKey, Memory> memory_;
};

}  // namespace autoscaler::scaling
