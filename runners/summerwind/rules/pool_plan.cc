#include "runners/summerwind/rules/pool_plan.h"

#include <tuple>

namespace autoscaler::runners::summerwind {
namespace {

// Why a member goes whatever the pool's size, or "".
std::string reason_to_go(const PoolSnapshot& snapshot, const Member& member) {
  if (snapshot.pool->deleting) {
    return "its pool is being deleted";
  }
  const bool loses_its_set =
      std::ranges::any_of(snapshot.replica_sets, [&](const WorkloadPtr& set) {
        return set->uid == member.parent && set->deleting &&
               !set->has_finalizer(k8s::orphan_finalizer);
      });
  return loses_its_set ? "its RunnerReplicaSet is being deleted" : "";
}

}  // namespace

WorkloadPtr PoolSnapshot::parent() const {
  const bool is_sound = pool->source.fault.empty();
  if (pool->kind != kinds::deployment) {
    return is_sound ? pool : nullptr;
  }
  // After a bad edit, a RunnerDeployment goes on with its last good template.
  WorkloadPtr newest;
  for (const WorkloadPtr& set : replica_sets) {
    if (!set->deleting &&
        (is_sound ? set->is_made_from(pool->source.hash) : set->source.fault.empty()) &&
        (!newest || std::tie(set->created, set->key) > std::tie(newest->created, newest->key))) {
      newest = set;
    }
  }
  return newest;
}

PoolPlan plan_pool(const PoolSnapshot& snapshot) {
  if (snapshot.pool->has_finalizer(k8s::orphan_finalizer)) {
    return {};
  }
  PoolMembers staying = static_cast<const PoolMembers&>(snapshot);
  std::vector<Dismissal> deleted;
  for (Member& member : staying.members) {
    if (std::string reason = reason_to_go(snapshot, member);
        !reason.empty() && !member.has_stopped && !std::exchange(member.is_leaving, true)) {
      deleted.push_back({member.key, std::move(reason)});
    }
  }
  PoolPlan plan = size_pool(staying);
  std::ranges::move(deleted, std::back_inserter(plan.dismiss));
  if (snapshot.pool->deleting || snapshot.awaits_count || snapshot.awaits_ceiling ||
      !snapshot.parent()) {
    plan.create = 0;
  }
  return plan;
}

}  // namespace autoscaler::runners::summerwind
