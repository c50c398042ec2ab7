#include "scaling/hra/monitor.h"

#include <algorithm>

#include "scaling/hra/rules/waiting.h"

namespace autoscaler::scaling::hra {

Monitor::Monitor(Loop& loop, const Cluster& cluster, Pools& pools,
                 const k8s::Leadership& leadership)
    : loop_(loop), cluster_(cluster), pools_(pools), leadership_(leadership) {
  pools.changed.subscribe([this](const k8s::ObjectKey& pool) { on_pool_change(pool); });
}

std::vector<History::Sample> Monitor::last_hour(const k8s::ObjectKey& pool) const {
  const auto found = seen_.find(pool);
  return found != seen_.end() ? found->second.history.peaks(loop_.now())
                              : std::vector<History::Sample>();
}

void Monitor::on_pool_change(const k8s::ObjectKey& pool) {
  const PoolState* state = pools_.find(pool);
  if (state == nullptr) {
    seen_.erase(pool);
    return;
  }
  Seen& seen = seen_[pool];
  const auto target = cluster_.target_of(*state->hra);
  seen.history.record({target ? target->replicas.value_or(0) : 0,
                       count_jobs(state->ledger, loop_.timestamp()).total()},
                      loop_.now());
  if (seen.hra != state->hra) {
    time_jobs(*state, seen);
    seen.hra = state->hra;
  }
}

void Monitor::time_jobs(const PoolState& state, Seen& seen) {
  const k8s::ObjectKey& pool = state.hra->key;
  std::vector<Job> jobs;
  for (const Ledger::Entry& entry : state.ledger.entries) {
    if (!entry.job) {
      continue;
    }
    const auto known = std::ranges::lower_bound(seen.jobs, entry.job->id, {}, &Job::id);
    const bool was_here = known != seen.jobs.end() && known->id == entry.job->id;
    Job& job = jobs.emplace_back(was_here ? *known : Job{entry.job->id});
    const bool was_running = std::exchange(job.running, entry.job->state == JobState::running);
    if (job.running && !was_running && seen.hra) {
      job.started = loop_.now();
      // Otherwise it was first heard of when it started.
      if (was_here || entry.job->moves > 0) {
        report(pool, JobState::placed, loop_.wall_now() - entry.job->queued_at);
      }
    }
  }
  std::ranges::sort(jobs, {}, &Job::id);
  for (const Job& job : seen.jobs) {
    if (job.started && !std::ranges::binary_search(jobs, job.id, {}, &Job::id) &&
        std::ranges::count(state.ledger.finished, job.id, &FinishedJob::id) > 0) {
      report(pool, JobState::running, std::chrono::floor<Duration>(loop_.now() - *job.started));
    }
  }
  seen.jobs = std::move(jobs);
}

void Monitor::report(const k8s::ObjectKey& pool, JobState state, Duration duration) const {
  if (leadership_.leads()) {
    timed.emit(pool, state, std::max(duration, Duration::zero()));
  }
}

}  // namespace autoscaler::scaling::hra
