#include "scaling/hra/webhook/runner_follower.h"

#include <algorithm>

namespace autoscaler::scaling::hra {
namespace {

constexpr std::size_t max_concurrent_reads = 4;
constexpr Duration recheck = 1s;
constexpr Duration rest = 3s;
constexpr Duration unreadable_interval = 1min;

bool names_a_runner(const Ledger::Entry& entry) {
  return entry.job && !entry.job->runner.empty();
}

}  // namespace

RunnerFollower::RunnerFollower(Loop& loop, const Cluster& cluster, Pools& pools, RunnerPods& pods,
                               const JobFinder& finder, LedgerWriter& ledger,
                               const Settings& settings)
    : loop_(loop),
      cluster_(cluster),
      pools_(pools),
      pods_(pods),
      finder_(finder),
      ledger_(ledger),
      settings_(settings),
      controller_(loop, {"follow runners", max_concurrent_reads},
                  std::bind_front(&RunnerFollower::step, this)) {
  const auto if_followed = [this](const k8s::ObjectKey& key) {
    const PoolState* state = pools_.find(key);
    return state != nullptr && std::ranges::any_of(state->ledger.entries, names_a_runner)
               ? std::optional(key)
               : std::nullopt;
  };
  controller_.watches(pools.changed, if_followed).watches(pods.pod_gone);
}

std::vector<RunnerFollower::Suspect> RunnerFollower::suspects_in(const k8s::ObjectKey& key) const {
  std::vector<Suspect> suspects;
  const PoolState* state = pools_.find(key);
  if (state == nullptr) {
    return suspects;
  }
  for (const Ledger::Entry& entry : state->ledger.entries) {
    if (names_a_runner(entry) && !pods_.has_pod(state->hra->target, entry.job->runner)) {
      suspects.push_back({entry, state->job_of(entry, settings_.enterprise), entry.job->runner});
    }
  }
  return suspects;
}

Task<k8s::StepResult> RunnerFollower::step(k8s::ObjectKey key) {
  if (auto resting = rests_until_.extract(key); resting && loop_.now() < resting.mapped()) {
    const auto left = std::chrono::ceil<Duration>(resting.mapped() - loop_.now());
    rests_until_.insert(std::move(resting));
    co_return k8s::Later{left};
  }
  if (!pods_.readable()) {
    co_return pools_.find(key) != nullptr ? k8s::StepResult(k8s::Later{unreadable_interval})
                                          : k8s::Done{};
  }
  const auto suspects = suspects_in(key);
  if (!suspects.empty() && (!pods_.listed() || !cluster_.following())) {
    co_return k8s::Later{recheck};
  }

  bool unsettled = false;
  for (const auto& [entry, job, runner] : suspects) {
    if (!ledger_.pending_pools(job.id).empty()) {
      continue;  // Look again once that change is stored.
    }
    const Sighting sighting = co_await pods_.sight(job, runner, {key.ns});
    if (sighting.kind == Sighting::Kind::none) {
      ledger_.submit(key, {.kind = Change::Kind::finish, .job = job.id});
      ledger_.journal().corrected("released", entry.reservation.name, key,
                                  fmt::format("its runner's pod, {}, is gone", runner.str()));
    } else if (sighting.kind == Sighting::Kind::in_pool && sighting.pool != key &&
               !pools_.has_newer_ledger(sighting.pool) && finder_.believes(key, job)) {
      ledger_.submit(sighting.pool, move_of(entry, Change::Kind::start));
      ledger_.journal().corrected("moved", entry.reservation.name, sighting.pool,
                                  "it runs on this pool's pod " + runner.str());
      unsettled = true;
    } else {
      unsettled = true;
    }
    if (sighting.kind == Sighting::Kind::unread) {
      break;
    }
  }
  if (!unsettled) {
    co_return suspects.empty() ? k8s::StepResult(k8s::Done{}) : k8s::Later{recheck};
  }
  rests_until_[key] = loop_.now() + rest;
  co_return k8s::Later{rest};
}

}  // namespace autoscaler::scaling::hra
