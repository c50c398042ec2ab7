// What must hold in the simulation of overflow and of a budget.

#include <algorithm>

#include "scaling/hra/ledger_format.h"
#include "scaling/hra/rules/routing/pool.h"
#include "tests/simulation/world.h"
#include "tests/support/kinds.h"

namespace autoscaler::test {

// A [ci] job is queued in "large" only if that has room and a better pool has been full. It joins a
// better pool's backlog only if "large" has been full.
void World::check_overflow(const hra::Hra& before, const hra::Hra& after) {
  const std::string& pool = after.key.name.str();
  const hra::Ledger old = hra::read_ledger(before).ledger;
  const hra::Ledger now = hra::read_ledger(after).ledger;
  const auto was_full = [&](const std::string& other, WallTime since) {
    const hra::Hra& hra = hras_.at(other);
    return std::ssize(hra.reservations) >= hra.max_replicas || hra.is_stalled() ||
           last_full_[other] >= since;
  };
  // One write can fill the pool and free a place again.
  auto most = std::ssize(old.entries) + std::ssize(now.finished) - std::ssize(old.finished);
  for (int position = 0; const hra::Ledger::Entry& entry : now.entries) {
    const bool has_room = position++ < after.max_replicas;
    if (old.find(entry.job->id) != nullptr) {
      continue;
    }
    ++most;
    const std::int64_t id = entry.job->id.value();
    // A stale replica may put a job back where it was before it started. That copy loses at once.
    const bool runs = std::ranges::any_of(hras_, [&](const auto& item) {
      const hra::Ledger ledger = hra::read_ledger(item.second).ledger;
      const hra::Ledger::Entry* copy = ledger.find(entry.job->id);
      return copy != nullptr && copy->job->state == scaling::JobState::running;
    });
    if (runs || entry.job->state == scaling::JobState::running || entry.job->moves > 0 ||
        github_.jobs.at(id).labels[0] != "ci") {
      continue;
    }
    const WallTime queued = jobs_.at(id).queued;
    if (pool == "large" && !(setup_.overflow && has_room &&
                             (was_full("small", queued) || was_full("select", queued)))) {
      violation(fmt::format("job {} overflowed, without need or without room", id));
    }
    if (pool != "large" && setup_.overflow && !has_room && !was_full("large", queued) &&
        !store_has_failed_) {
      violation(fmt::format("job {} waits in {}, although large had room", id, pool));
    }
  }
  if (std::max(most, std::ssize(old.entries)) >= after.max_replicas || before.is_stalled()) {
    last_full_[pool] = clock_.wall_now();
  }
}

// Only running jobs may take the pools over a cap that the leader could have seen.
void World::check_raise(const std::string& pool, int replicas) {
  int total = 0;
  for (const auto& [name, target] : targets_) {
    total += target.replicas.value_or(0);
  }
  if (total > highest_cap_ && replicas > most_running_[pool]) {
    violation(fmt::format("{} rose to {}, which makes {} under a cap of {}", pool, replicas, total,
                          highest_cap_));
  }
  const int in_team = total - targets_.at("small").replicas.value_or(0);
  if (pool != "small" && in_team > setup_.team_cap.value_or(in_team) &&
      replicas > most_running_[pool]) {
    violation(fmt::format("{} rose to {}, which makes {} in the team", pool, replicas, in_team));
  }
}

void World::check_shares() {
  const auto replicas = [&](const std::string& pool) {
    return targets_.at(pool).replicas.value_or(-1);
  };
  const auto jobs = [&](const std::string& pool) {
    const hra::Hra& hra = hras_.at(pool);
    // The pod that keeps trying counts as a job.
    const int probe = hra.is_stalled() ? std::min(running(pool) + 1, demand(pool)) : 0;
    return std::max(probe, std::min(static_cast<int>(hra.reservations.size()), *hra.max_replicas));
  };
  const int in_team = replicas("large") + replicas("select");
  const int team_running = running("large") + running("select");
  const int team_demand = demand("large") + demand("select");
  const int team_may_have =
      std::max(team_running, std::min(team_demand, setup_.team_cap.value_or(team_demand)));
  if (in_team > team_may_have) {
    violation(fmt::format("the team has {} replicas, and may have {}", in_team, team_may_have));
  }
  int total = 0;
  int all_running = 0;
  int all_demand = team_may_have - team_demand;
  for (const auto& [pool, hra] : hras_) {
    total += replicas(pool);
    all_running += running(pool);
    all_demand += demand(pool);
    if (replicas(pool) < running(pool) || replicas(pool) > demand(pool) ||
        hra::budget_share(hra) != replicas(pool) || hra.status.desired_replicas != replicas(pool)) {
      violation(fmt::format("{} has {} replicas and {} places, for {} running of {}", pool,
                            replicas(pool), hra::budget_share(hra).value_or(-1), running(pool),
                            demand(pool)));
    }
    for (const auto& [other, unused] : hras_) {
      const bool could_give =
          replicas(other) > jobs(other) ||
          (replicas(other) > running(other) && replicas(other) > replicas(pool) + 1);
      const bool team_is_full =
          pool != "small" && other == "small" && in_team >= setup_.team_cap.value_or(in_team + 1);
      if (replicas(pool) < jobs(pool) && could_give && !team_is_full) {
        violation(fmt::format("a job waits in {} for a place that {} should give up", pool, other));
      }
    }
  }
  if (total != std::max(all_running, std::min(all_demand, budget_.concurrent)) || !budget_.status ||
      budget_.status->used != total) {
    violation(fmt::format("the pools have {} replicas under a cap of {}, for {} running of {}",
                          total, budget_.concurrent, all_running, all_demand));
  }
}

int World::running(const std::string& pool) const {
  const hra::Hra& hra = hras_.at(pool);
  const auto count =
      std::ranges::count(hra::read_ledger(hra).ledger.entries, scaling::JobState::running,
                         [](const auto& entry) { return entry.job->state; });
  return std::min(static_cast<int>(count), *hra.max_replicas);
}

}  // namespace autoscaler::test
