#include "runners/summerwind/rules/status_plan.h"

namespace autoscaler::runners::summerwind {
namespace {

using Type = PoolWrite::Type;

struct Tally {
  Counts counts;
  int all = 0;
  int staying = 0;
};

Tally tally(const PoolSnapshot& snapshot, const Workload& holder) {
  Tally sum;
  for (const Member& member : snapshot.members) {
    if (holder.kind != kinds::deployment && member.parent != holder.uid) {
      continue;
    }
    ++sum.all;
    sum.staying += member.is_leaving || member.has_stopped ? 0 : 1;
    if (member.stage > Member::Stage::ordered && !member.has_stopped) {
      ++sum.counts.replicas;
      sum.counts.ready += member.stage >= Member::Stage::started ? 1 : 0;
      sum.counts.updated += member.is_current ? 1 : 0;
    }
  }
  sum.counts.desired = snapshot.demand.replicas();
  if (holder.kind == kinds::replica_set) {
    sum.counts.updated = sum.counts.desired = 0;
  }
  return sum;
}

bool may_go(const Workload& object, const Tally& sum, Timestamp now) {
  return object.deleted && object.has_finalizer(finalizer::pool) &&
         (sum.all == 0 || now >= *object.deleted + longest_job);
}

void settle(const WorkloadPtr& object, const Tally& sum, Timestamp now,
            std::vector<PoolWrite>& writes) {
  if (may_go(*object, sum, now)) {
    writes.push_back({Type::release, object});
  } else if (object->status != sum.counts) {
    writes.push_back({Type::status, object, sum.counts});
  }
}

}  // namespace

std::vector<PoolWrite> plan_status(const PoolSnapshot& snapshot, Timestamp now) {
  const Workload& pool = *snapshot.pool;
  const WorkloadPtr parent = snapshot.parent();
  std::vector<PoolWrite> writes;
  if (pool.has_finalizer(k8s::orphan_finalizer)) {
    return writes;
  }
  for (const WorkloadPtr& set : snapshot.replica_sets) {
    const Tally sum = tally(snapshot, *set);
    const bool is_wanted = set == parent && !pool.deleting;
    if (!is_wanted && !set->deleting && sum.all == 0) {
      writes.push_back({Type::removal, set});
      continue;
    }
    const int size = is_wanted ? snapshot.demand.replicas() : sum.staying;
    if (!set->deleting &&
        (set->replicas != size || (is_wanted && set->effective_time != pool.effective_time))) {
      writes.push_back({Type::size, set, {.desired = size}});
    }
    settle(set, sum, now, writes);
  }
  settle(snapshot.pool, tally(snapshot, pool), now, writes);
  return writes;
}

}  // namespace autoscaler::runners::summerwind
