#include "runners/summerwind/rules/pool_plan.h"

#include <span>
#include <tuple>

namespace autoscaler::runners::summerwind {
namespace {

using Stage = Member::Stage;
using Members = std::vector<const Member*>;

constexpr std::chrono::seconds exit_patience = 1min;

bool has_job(const PoolSnapshot& snapshot, const Member& member) {
  return snapshot.demand.running.contains(member.runner_name);
}

int count_jobs(const PoolSnapshot& snapshot, const Members& members) {
  return static_cast<int>(
      std::ranges::count_if(members, [&](const Member* each) { return has_job(snapshot, *each); }));
}

// Why a member goes whatever the pool's size, or "".
std::string reason_to_go(const PoolSnapshot& snapshot, const Member& member, Timestamp now) {
  if (snapshot.pool->deleting) {
    return "its pool is being deleted";
  }
  if (std::ranges::any_of(snapshot.replica_sets, [&](const WorkloadPtr& set) {
        return set->uid == member.parent && set->deleting && !set->has_finalizer(finalizer::orphan);
      })) {
    return "its RunnerReplicaSet is being deleted";
  }
  if (member.spent_since && now >= *member.spent_since + exit_patience) {
    return "it has not exited after its job";
  }
  // It serves nobody, and may hold the room that its successor needs.
  return !member.is_current && member.stage < Stage::started ? "its template has changed" : "";
}

// The idle go first, and of those the ones that are furthest from taking a job.
void keep_only(int kept, Members members, const std::string& reason, const PoolSnapshot& snapshot,
               PoolPlan& plan) {
  if (std::ssize(members) <= kept) {
    return;
  }
  std::ranges::sort(members, {}, [&](const Member* each) {
    return std::tuple(has_job(snapshot, *each), each->looks_busy, each->stage, each->created,
                      each->key);
  });
  const auto leaving = std::span(members).first(members.size() - static_cast<std::size_t>(kept));
  const bool an_idle_one_stays = kept > 0 && !has_job(snapshot, *members[leaving.size()]);
  for (const Member* member : leaving) {
    plan.dismiss.push_back(
        {member->key, reason, an_idle_one_stays && member->stage >= Stage::started});
  }
}

// How many runners of the present template the pool should have.
int target_of(const PoolSnapshot& snapshot, const Members& current) {
  const Demand& demand = snapshot.demand;
  // A job holds its replica until its release, but needs no runner beyond the one that took it.
  const bool names_are_known = std::ranges::none_of(current, [](const Member* each) {
    return each->stage >= Stage::started && each->runner_name.empty();
  });
  const int served =
      names_are_known ? static_cast<int>(demand.running.size()) - count_jobs(snapshot, current) : 0;
  return std::max(demand.floor, demand.needed - served - snapshot.held_back);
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
    if (!set->deleting && set->source.fault.empty() &&
        (!is_sound || set->source.hash == pool->source.hash) &&
        (!newest || std::tie(set->created, set->key) > std::tie(newest->created, newest->key))) {
      newest = set;
    }
  }
  return newest;
}

PoolPlan plan_pool(const PoolSnapshot& snapshot, Timestamp now) {
  PoolPlan plan;
  if (snapshot.pool->has_finalizer(finalizer::orphan)) {
    return plan;
  }
  Members current;
  Members outdated;
  for (const Member& member : snapshot.members) {
    if (member.is_leaving || member.has_stopped) {
      continue;
    }
    if (std::string reason = reason_to_go(snapshot, member, now); !reason.empty()) {
      plan.dismiss.push_back({member.key, std::move(reason)});
    } else if (member.spent_since) {
      keep_earliest(plan.changes_at, *member.spent_since + exit_patience);
    } else {
      (member.is_current ? current : outdated).push_back(&member);
    }
  }

  const int replicas = snapshot.pool->replicas;
  const int target = target_of(snapshot, current);
  if (!snapshot.pool->deleting && snapshot.parent()) {
    plan.create = std::max(0, target - static_cast<int>(current.size()));
  }
  keep_only(replicas, current, fmt::format("the pool wants {} runners", replicas), snapshot, plan);

  // Old runners stay until as many new ones have registered.
  const auto available = std::ranges::count(current, Stage::registered, &Member::stage);
  const int wanted = std::min(replicas, target + count_jobs(snapshot, outdated));
  keep_only(std::max(0, wanted - static_cast<int>(available)), outdated, "its template has changed",
            snapshot, plan);
  return plan;
}

}  // namespace autoscaler::runners::summerwind
