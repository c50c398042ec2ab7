#include "runners/evryfs/rules/pool_plan.h"

#include <algorithm>

namespace autoscaler::runners::evryfs {
namespace {

using Stage = Member::Stage;

bool stays(const Member& member) {
  return !member.is_leaving && !member.has_stopped && !member.standing.is_spent;
}

std::optional<int> driven_count(const Pool& pool, const std::optional<scaling::Load>& load) {
  if (!load) {
    return std::nullopt;
  }
  return load->replicas ? load->replicas : pool.replicas;
}

Demand demand_for(const PoolSnapshot& snapshot, int count) {
  Demand demand{.needed = count, .floor = count};
  // The surplus is chosen below, by the pool's own order.
  demand.signal.replicas = std::max(count, static_cast<int>(snapshot.members.size()));
  if (const auto& load = snapshot.load; driven_count(*snapshot.pool, load)) {
    demand.running = load->running;
    if (const auto& by_jobs = load->demand) {
      demand.floor = std::min(count, std::max(by_jobs->minimum, snapshot.pool->min_runners));
      demand.needed =
          snapshot.pool->runner.is_ephemeral ? std::min(count, by_jobs->replicas) : count;
    }
  }
  return demand;
}

// Only idle runners go, and of those first the ones that are furthest from taking a job.
void dismiss_surplus(const Pool& pool, std::vector<Member> members, Timestamp now, Plan& plan) {
  std::erase_if(members, [](const Member& each) {
    return !stays(each) || !each.is_current || each.standing.is_stuck;
  });
  // Until GitHub has been asked, every runner looks idle.
  if (std::ranges::any_of(members, [](const Member& each) {
        return each.stage >= Stage::started && !each.standing.is_read && !each.standing.is_busy &&
               !each.runner_name.empty();
      })) {
    return;
  }
  std::ranges::sort(members, {}, [&](const Member& each) {
    const auto age = each.created.time_since_epoch();
    return std::tuple(!each.standing.looks_offline, each.stage,
                      pool.newest_leave_first ? -age : age, each.key);
  });
  auto surplus = std::ssize(members) - plan.count.runners;
  for (const Member& member : members) {
    if (surplus <= 0 || member.standing.is_busy) {
      continue;
    }
    if (const Timestamp ripe =
            member.created + std::chrono::ceil<std::chrono::seconds>(pool.min_ttl);
        now < ripe) {
      keep_earliest(plan.changes_at, ripe);
    } else {
      plan.dismiss.push_back(
          {member.key, fmt::format("the pool wants {} runners", plan.count.runners)});
      --surplus;
    }
  }
}

}  // namespace

Count count_for(const Pool& pool, const std::optional<scaling::Load>& load, int busy) {
  const auto driven = driven_count(pool, load);
  const int wanted = driven.value_or(busy + 1);
  const int minimum = driven && load->is_budgeted ? 0 : pool.min_runners;
  const int bounded = std::min(std::max(wanted, minimum), std::max(pool.max_runners, 0));
  return {pool.ceiling && !driven ? std::min(bounded, pool.ceiling->replicas) : bounded,
          fmt::format("{}, within {} to {}",
                      driven ? fmt::format("its HRA asks for {}", wanted)
                             : fmt::format("{} busy and one to wait", busy),
                      minimum, pool.max_runners),
          wanted > pool.max_runners, bounded, busy};
}

Plan plan_pool(const PoolSnapshot& snapshot, Timestamp now) {
  const Pool& pool = *snapshot.pool;
  Plan plan;
  if (pool.has_finalizer(k8s::orphan_finalizer)) {
    return plan;
  }
  std::vector<Member> members = snapshot.members;
  std::erase_if(members, [](const Member& each) { return each.standing.is_unlisted; });
  int busy = 0;
  for (Member& member : members) {
    const std::string reason =
        pool.deleting ? "its pool is being deleted" : member.standing.useless;
    if (!reason.empty() && !member.has_stopped && !std::exchange(member.is_leaving, true)) {
      plan.dismiss.push_back({member.key, reason});
    }
    busy += stays(member) && member.standing.is_busy ? 1 : 0;
    // An old runner is replaced once it is idle.
    member.is_current = member.is_current || member.standing.is_busy;
  }
  plan.count =
      pool.deleting ? Count{0, "it is being deleted"} : count_for(pool, snapshot.load, busy);
  if (pool.deleting || !pool.fault.empty()) {
    return plan;
  }
  const int live = static_cast<int>(std::ranges::count(members, false, &Member::has_stopped));
  PoolPlan sized = size_pool({.members = members,
                              .demand = demand_for(snapshot, plan.count.runners),
                              .limit = snapshot.is_refused_room ? live : pool.max_runners,
                              .surge = 1,
                              .has_made_room = snapshot.has_made_room});
  plan.create = sized.create;
  std::ranges::move(sized.dismiss, std::back_inserter(plan.dismiss));
  dismiss_surplus(pool, std::move(members), now, plan);
  return plan;
}

// The operator leaves either condition true for good. Here, exactly one is.
Status status_for(const Pool& pool, int size, const std::string& error, Timestamp now) {
  Status status{size, pool.status.conditions};
  const char* reason = error.empty() ? "LastReconcileCycleSucceded" : "LastReconcileCycleFailed";
  k8s::set_condition(status.conditions,
                     {"ReconcileSuccess", error.empty(), reason, "", pool.generation}, now);
  k8s::set_condition(status.conditions,
                     {"ReconcileError", !error.empty(), reason, error, pool.generation}, now);
  return status;
}

}  // namespace autoscaler::runners::evryfs
