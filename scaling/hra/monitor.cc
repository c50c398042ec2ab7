#include "scaling/hra/monitor.h"

#include <algorithm>

#include "scaling/hra/rules/waiting.h"

namespace autoscaler::scaling::hra {
namespace {

// Events overtake each other by seconds, so few jobs need remembering.
constexpr std::size_t max_remembered = 2'000;

}  // namespace

Monitor::Monitor(Manager& manager, const Cluster& cluster, Pools& pools)
    : manager_(manager), cluster_(cluster), pools_(pools) {
  pools.changed.subscribe([this](const k8s::ObjectKey& pool) { on_pool_change(pool); });
}

std::vector<History::Sample> Monitor::last_hour(const k8s::ObjectKey& pool) const {
  const auto found = seen_.find(pool);
  return found != seen_.end() ? found->second.history.peaks(manager_.loop().now())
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
                       count_jobs(state->ledger, manager_.loop().timestamp()).total()},
                      manager_.loop().now());
  if (seen.hra != state->hra) {
    follow_jobs(*state, seen);
    seen.hra = state->hra;
  }
}

void Monitor::follow_jobs(const PoolState& state, Seen& seen) {
  const Timestamp now = manager_.loop().timestamp();
  std::vector<Job> running;
  for (const Ledger::Entry& entry : state.ledger.entries) {
    if (entry.job && entry.job->state == JobState::running) {
      const auto known = std::ranges::lower_bound(seen.running, entry.job->id, {}, &Job::id);
      const bool was_running = known != seen.running.end() && known->id == entry.job->id;
      running.push_back(was_running ? *known : Job{entry.job->id, now});
    }
  }
  std::ranges::sort(running, {}, &Job::id);
  for (const Job& job : seen.running) {
    if (!std::ranges::binary_search(running, job.id, {}, &Job::id)) {
      memo_of(job.id).seen_to_run = now - job.started;
    }
  }
  seen.running = std::move(running);
}

Monitor::Memo& Monitor::memo_of(github::JobId job) {
  if (!memos_.contains(job)) {
    if (memo_order_.size() == max_remembered) {
      memos_.erase(memo_order_.front());
      memo_order_.pop_front();
    }
    memo_order_.push_back(job);
  }
  return memos_[job];
}

void Monitor::on_handled(const github::JobEvent& event, const Decision& decision) {
  const k8s::ObjectKey& pool = decision.pool.value();
  // One that is first heard of at its start is only now reserved.
  if (event.action == github::JobAction::in_progress &&
      (decision.outcome == Outcome::started || decision.outcome == Outcome::reserved)) {
    time_wait(pool, event);
  }
  if (event.action != github::JobAction::completed) {
    return;
  }
  const bool has_times = event.started && event.completed;
  const auto memo = memos_.find(event.job.id);
  const auto ended =
      memo != memos_.end() ? std::exchange(memo->second.seen_to_run, std::nullopt) : std::nullopt;
  // Its start was missed, as opposed to its having been cancelled in the queue.
  const bool ran_unseen =
      !ended && decision.outcome == Outcome::released && has_times && !event.runner.empty();
  if (ran_unseen) {
    time_wait(pool, event);
  }
  if (ended || ran_unseen) {
    report(pool, JobState::running,
           has_times ? *event.completed - *event.started : ended.value_or(0s), event.job);
  }
}

void Monitor::time_wait(const k8s::ObjectKey& pool, const github::JobEvent& event) {
  if (std::exchange(memo_of(event.job.id).is_wait_timed, true)) {
    return;
  }
  if (event.created && event.started) {
    report(pool, JobState::placed, *event.started - *event.created, event.job);
  } else if (const auto held = pools_.held_in(pool, event.job.id)) {
    // An older Enterprise Server does not say when a job was created.
    report(pool, JobState::placed, manager_.loop().timestamp() - held->record->queued_at,
           event.job);
  }
}

void Monitor::report(const k8s::ObjectKey& pool, JobState state, Duration taken,
                     const github::Job& job) const {
  manager_.job_timed.emit(
      {id_of(pool), state, std::clamp<Duration>(taken, 0s, 30 * 24h), job.repository.full_name()});
}

}  // namespace autoscaler::scaling::hra
