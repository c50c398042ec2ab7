#include "runners/lifecycle/rules/sizing.h"

#include <algorithm>
#include <span>

namespace autoscaler::runners {
namespace {

using Stage = Member::Stage;
using Members = std::vector<const Member*>;

constexpr const char* outdated_reason = "its template has changed";

bool has_job(const PoolMembers& pool, const Member& member) {
  return pool.demand.running.contains(member.runner_name);
}

bool is_idle(const PoolMembers& pool, const Member& member) {
  return !has_job(pool, member) && !member.standing.is_busy;
}

template <typename Predicate>
int count(const Members& members, Predicate predicate) {
  return static_cast<int>(
      std::ranges::count_if(members, [&](const Member* each) { return predicate(*each); }));
}

int count_jobs(const PoolMembers& pool, const Members& members) {
  return count(members, [&](const Member& each) { return has_job(pool, each); });
}

// The idle go first, and of those the ones that are furthest from taking a job.
void keep_only(int kept, Members members, const std::string& reason, const PoolMembers& pool,
               PoolPlan& plan) {
  if (std::ssize(members) <= kept) {
    return;
  }
  std::ranges::sort(members, {}, [&](const Member* each) {
    return std::tuple(has_job(pool, *each), each->standing.is_busy, !each->standing.looks_offline,
                      each->stage, each->created, each->key);
  });
  const auto leaving = std::span(members).first(members.size() - static_cast<std::size_t>(kept));
  const bool an_idle_one_stays = kept > 0 && !has_job(pool, *members[leaving.size()]);
  for (const Member* member : leaving) {
    plan.dismiss.push_back(
        {member->key, reason, an_idle_one_stays && member->stage >= Stage::started});
  }
}

// How many runners of the present template the pool should have.
int target_of(const PoolMembers& pool, const Members& current) {
  const Demand& demand = pool.demand;
  // A job holds its replica until its release, but needs no runner beyond the one that took it.
  const bool names_are_known = std::ranges::none_of(current, [](const Member* each) {
    return each->stage >= Stage::started && each->runner_name.empty();
  });
  const int served =
      names_are_known ? static_cast<int>(demand.running.size()) - count_jobs(pool, current) : 0;
  return std::max(demand.floor, demand.needed - served - pool.held_back);
}

// A stuck pod stays until another has started. That keeps its successor off its node, and lets a
// slow image arrive, so the oldest stay.
void dismiss_stuck(Members stuck, int kept, PoolPlan& plan) {
  std::ranges::sort(stuck, {},
                    [](const Member* each) { return std::tie(each->created, each->key); });
  for (const Member* member : stuck) {
    if (kept-- <= 0) {
      plan.dismiss.push_back({member->key, "it has not started"});
    }
  }
}

// Only one at a time, and the next only once a new runner has registered. So a template that
// cannot start costs the pool one runner at most.
void make_room(const PoolMembers& pool, const Members& outdated, PoolPlan& plan) {
  const bool room_is_coming = std::ranges::any_of(pool.members, [&](const Member& each) {
    return !each.is_current && each.is_leaving && is_idle(pool, each);
  });
  if (pool.has_made_room || room_is_coming || !plan.dismiss.empty() ||
      count(outdated, [&](const Member& each) { return is_idle(pool, each); }) == 0) {
    return;
  }
  keep_only(static_cast<int>(outdated.size()) - 1, outdated,
            "its template has changed, and its successor needs the room", pool, plan);
  plan.dismiss.back().makes_room = true;
}

}  // namespace

PoolPlan size_pool(const PoolMembers& pool) {
  PoolPlan plan;
  Members current;
  Members outdated;
  Members stuck;
  int undecided = 0;
  for (const Member& member : pool.members) {
    undecided += member.standing.awaits_verdict ? 1 : 0;
    if (member.is_leaving || member.has_stopped || member.standing.is_spent) {
      continue;
    }
    if (!member.is_current && member.stage < Stage::started) {
      // It serves nobody, and may hold the room that its successor needs.
      plan.dismiss.push_back({member.key, outdated_reason});
    } else if (member.standing.is_stuck) {
      stuck.push_back(&member);
    } else {
      (member.is_current ? current : outdated).push_back(&member);
    }
  }
  const int replicas = pool.demand.replicas();
  const int target = target_of(pool, current);
  plan.create = std::max(0, target - static_cast<int>(current.size()) - undecided);
  if (pool.surge) {
    const int staying =
        static_cast<int>(current.size() + outdated.size()) - count_jobs(pool, outdated);
    plan.create = std::clamp(target + *pool.surge - staying, 0, plan.create);
  }
  keep_only(replicas, current, fmt::format("the pool wants {} runners", replicas), pool, plan);

  bool lacks_room = count(current, [](const Member& each) { return each.lacks_room; }) > 0;
  if (pool.limit) {
    const auto live = std::ranges::count(pool.members, false, &Member::has_stopped);
    const int room = std::max(0, *pool.limit - static_cast<int>(live));
    lacks_room = lacks_room || (room == 0 && plan.create > 0);
    plan.create = std::min(plan.create, room);
  }
  const int started =
      count(current, [](const Member& each) { return each.stage >= Stage::started; });
  dismiss_stuck(std::move(stuck), lacks_room ? 0 : target - started, plan);

  // Old runners stay until as many new ones have registered.
  const int available =
      count(current, [](const Member& each) { return each.stage == Stage::registered; });
  const int wanted = std::min(replicas, target + count_jobs(pool, outdated));
  keep_only(std::max(0, wanted - available), outdated, outdated_reason, pool, plan);
  if (lacks_room) {
    make_room(pool, outdated, plan);
  }
  return plan;
}

}  // namespace autoscaler::runners
