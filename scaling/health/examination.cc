#include "scaling/health/examination.h"

#include <algorithm>

#include "scaling/health/diagnosis.h"
#include "scaling/health/verdict.h"

namespace autoscaler::scaling {
namespace {

std::string refused_credentials(Manager& manager, const PoolReport& pool) {
  if (!pool.registration || pool.registration->forbidden) {
    return "";
  }
  const auto account = manager.accounts().find(pool.registration->credentials);
  return account && *account ? (*account)->client.refusal() : "";
}

void take_jobs(PoolReport& pool, const Verdict& verdict, Timestamp now) {
  if (pool.only_leader_hears_jobs && pool.waiting_jobs.empty() && !verdict.oldest.empty()) {
    pool.jobs.waiting = verdict.waiting;
    pool.waiting_jobs = verdict.oldest;
    pool.longest_wait = std::max(now - verdict.oldest.front().since, 0s);
  }
}

std::optional<std::chrono::seconds> lacking_for(const PoolId& pool,
                                                const Circumstances& circumstances, Timestamp now) {
  const auto* since = circumstances.lacking_since;
  if (since == nullptr) {
    return std::nullopt;
  }
  return since->contains(pool) ? now - since->at(pool) : 0s;
}

void add_runners(PoolReport& pool, const PoolCensus& census, const Verdict& verdict) {
  RunnerCounts& runners = pool.runners.emplace(census.runners);
  // Only the leader knows which of a scale set's runners are online.
  if (pool.only_leader_hears_jobs &&
      std::ranges::count(verdict.troubles, Cause::not_registering, &Trouble::cause) > 0) {
    runners.starting += std::exchange(runners.idle, 0);
  }
  // Another controller's pods do not say that they are busy.
  const int unmarked = std::clamp(pool.jobs.running - runners.busy, 0, runners.idle);
  runners.idle -= unmarked;
  runners.busy += unmarked;
  pool.interrupted_jobs = census.interrupted_jobs;
  if (pool.only_leader_hears_jobs) {
    pool.jobs.running = std::max(pool.jobs.running, runners.busy);
  }
}

}  // namespace

Census count_runners(const Manager& manager) {
  Census census;
  for (const auto& module : manager.modules()) {
    module->count(census);
  }
  return census;
}

Task<Census> survey_runners(Manager* manager, k8s::NamespaceSet where, Census census) {
  for (const auto& module : manager->modules()) {
    co_await module->survey(where, &census);
  }
  co_return census;
}

std::vector<PoolReport> examine_pools(Manager& manager, const Census& census,
                                      const Circumstances& circumstances) {
  const Timestamp now = manager.loop().timestamp();
  std::vector<PoolReport> pools = manager.pools();
  std::set<PoolId> driven;
  for (const PoolReport& pool : pools) {
    if (pool.owner_of_pods != pool.id) {
      driven.insert(pool.owner_of_pods);
    }
  }
  for (PoolReport& pool : pools) {
    const Signs signs{census.find(pool.owner_of_pods), refused_credentials(manager, pool),
                      circumstances.refused_deliveries,
                      patience_for(manager.settings().sync_period),
                      lacking_for(pool.id, circumstances, now)};
    const Verdict verdict =
        circumstances.is_judge ? Verdict() : decode_verdict(pool.stored_verdict);
    take_jobs(pool, verdict, now);
    // Its autoscaler has them, and they must count once.
    if (signs.census != nullptr && !driven.contains(pool.id)) {
      add_runners(pool, *signs.census, verdict);
    }
    // The leader's words come first, so that every view has the same.
    pool.troubles.insert(pool.troubles.begin(), verdict.troubles.begin(), verdict.troubles.end());
    pool.troubles = diagnose(pool, signs, now);
  }
  return pools;
}

}  // namespace autoscaler::scaling
