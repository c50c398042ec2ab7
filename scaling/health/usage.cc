#include "scaling/health/usage.h"

#include "common/text.h"

namespace autoscaler::scaling {
namespace {

double in_seconds(Duration duration) {
  return std::chrono::duration<double>(duration).count();
}

Metrics::Labels with(Metrics::Labels labels, const char* name, const std::string& value) {
  if (!value.empty()) {
    labels.emplace_back(name, value);
  }
  return labels;
}

}  // namespace

Usage::Usage(Manager& manager) : by_repository_(manager.settings().metrics_by_repository) {
  manager.job_timed.subscribe([this](const JobTime& time) {
    if (time.state == JobState::running && !pools_[time.pool].counts_busy_runners) {
      pools_[time.pool].jobs[label_for(time.repository)] += time.taken;
    }
  });
  manager.pool_deleted.subscribe([this](const PoolId& pool) { pools_.erase(pool); });
}

std::string Usage::label_for(const std::string& repository) {
  // GitHub takes a name in any letter case.
  const std::string name = by_repository_ ? to_lower(printable(repository, 200)) : "";
  if (!name.empty() && repositories_.size() < max_repositories) {
    repositories_.insert(name);
  }
  return name.empty() || repositories_.contains(name) ? name : "other";
}

void Usage::sample(const std::vector<PoolReport>& pools, Duration elapsed) {
  std::map<PoolId, Totals> before = std::exchange(pools_, {});
  for (const PoolReport& pool : pools) {
    pools_.insert(before.extract(pool.id));
    if (!pool.runners || elapsed <= Duration::zero()) {
      continue;
    }
    Totals& totals = pools_[pool.id];
    auto& [starting, idle, busy] = totals.runners ? *totals.runners : totals.runners.emplace();
    starting += elapsed * pool.runners->starting;
    idle += elapsed * pool.runners->idle;
    busy += elapsed * pool.runners->busy;
    totals.interrupted_jobs = std::max(totals.interrupted_jobs, pool.interrupted_jobs);
    totals.counts_busy_runners = !pool.takes_deliveries && !pool.only_leader_hears_jobs;
    if (totals.counts_busy_runners) {
      totals.jobs[""] += elapsed * pool.runners->busy;
    }
  }
}

void Usage::collect(Metrics& metrics) const {
  auto& jobs = metrics.counter("job_seconds_total", "How long jobs have run.");
  auto& runners =
      metrics.counter("runner_seconds_total", "How long runners have been in each state.");
  auto& interrupted =
      metrics.counter("interrupted_jobs_total", "Jobs whose runner was stopped under them.");
  for (const auto& [pool, totals] : pools_) {
    const Metrics::Labels labels = labels_of(pool);
    for (const auto& [repository, taken] : totals.jobs) {
      jobs.add(in_seconds(taken), with(labels, "repository", repository));
    }
    if (totals.runners) {
      const auto& [starting, idle, busy] = *totals.runners;
      runners.add(in_seconds(starting), with(labels, "state", "starting"));
      runners.add(in_seconds(idle), with(labels, "state", "idle"));
      runners.add(in_seconds(busy), with(labels, "state", "busy"));
      interrupted.add(totals.interrupted_jobs, labels);
    }
  }
}

}  // namespace autoscaler::scaling
