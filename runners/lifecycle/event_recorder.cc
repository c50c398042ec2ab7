#include "runners/lifecycle/event_recorder.h"

#include "common/log.h"
#include "scaling/health/diagnosis.h"

namespace autoscaler::runners {
namespace {

using Type = k8s::EventRecorder::Type;

constexpr Duration log_interval = 1min;
// Whatever still fails is tried again sooner than this.
constexpr Duration setback_life = 5min;

void log_line(log::Level level, const std::optional<PoolId>& pool, Reason reason,
              const std::string& message) {
  log::write(
      level, "runners",
      {{"pool", pool ? pool->str() : "none"}, {"event", name_of(reason)}, {"reason", message}});
}

}  // namespace

EventRecorder::EventRecorder(Loop& loop, k8s::Client& client, RunnerSource& source,
                             const k8s::TerminatingNamespaces& terminating)
    : loop_(loop), source_(source), terminating_(terminating), events_(loop, client) {
  // Prometheus sees no increase in a counter that first appears at 1.
  for (const std::string_view name : reason_names) {
    counts_[name] = 0;
  }
}

void EventRecorder::normal(const std::optional<PoolId>& pool, Reason reason,
                           const std::string& message) {
  log_line(log::Level::info, pool, reason, message);
  record(pool, Type::normal, reason, message);
}

void EventRecorder::warning(const std::optional<PoolId>& pool, Reason reason,
                            const std::string& message) {
  if (is_false_alarm(pool, reason)) {
    return;
  }
  std::erase_if(logged_,
                [this](const auto& each) { return each.second + log_interval <= loop_.now(); });
  const bool is_news =
      logged_.try_emplace({pool, reason}, loop_.now()).second || reason == Reason::job_interrupted;
  log_line(is_news ? log::Level::warn : log::Level::debug, pool, reason, message);
  warning_unlogged(pool, reason, message);
}

void EventRecorder::warning_unlogged(const std::optional<PoolId>& pool, Reason reason,
                                     const std::string& message) {
  if (!is_false_alarm(pool, reason)) {
    record(pool, Type::warning, reason, message);
  }
}

bool EventRecorder::is_false_alarm(const std::optional<PoolId>& pool, Reason reason) const {
  return pool && terminating_.has(pool->key.ns) && reason != Reason::job_interrupted;
}

void EventRecorder::record(const std::optional<PoolId>& pool, Type type, Reason reason,
                           const std::string& message) {
  ++counts_[name_of(reason)];
  if (!pool || terminating_.has(pool->key.ns)) {
    return;
  }
  if (const auto [store, object] = source_.find_pool(*pool); object) {
    events_.record(store->resource(), *object, type, std::string(name_of(reason)), message);
    remember(*pool, reason, message);
  }
}

void EventRecorder::remember(const PoolId& pool, Reason reason, const std::string& message) {
  if (reason == Reason::failed_create || reason == Reason::no_registration_token) {
    Story& story = stories_[pool];
    story.setback = {reason == Reason::failed_create ? scaling::cause_of_refusal(message)
                                                     : scaling::Cause::github,
                     message};
    story.setback_at = loop_.now();
  } else if (reason == Reason::job_interrupted) {
    ++stories_[pool].interrupted_jobs;
  } else if (const auto story = stories_.find(pool);
             story != stories_.end() && reason == Reason::runner_created) {
    story->second.setback.reset();
  }
}

void EventRecorder::count(scaling::Census& census) const {
  for (const auto& [pool, story] : stories_) {
    census.pools[pool].interrupted_jobs = story.interrupted_jobs;
    if (story.setback && loop_.now() < story.setback_at + setback_life) {
      census.pools[pool].setbacks.push_back(*story.setback);
    }
  }
}

}  // namespace autoscaler::runners
