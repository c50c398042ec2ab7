#include "scaling/job_checker.h"

#include <algorithm>

#include "common/log.h"

namespace autoscaler::scaling {
namespace {

using github::Urgency;

// In recovery intervals. A job gets two tries before it expires.
constexpr int close_to_expiry = 2;
constexpr int long_silence = 10;

constexpr int max_failures_per_pass = 5;

}  // namespace

JobChecker::JobChecker(Loop& loop, github::Client& github, Dispatcher& dispatcher,
                       Dispatcher::Parts parts)
    : loop_(loop), github_(github), dispatcher_(dispatcher), parts_(parts) {
  loop.spawn(run());
}

Task<> JobChecker::run() {
  co_await parts_.pools.ready().wait();
  const Duration interval = parts_.settings.recovery_interval;
  while (true) {
    std::erase_if(memory_, [this](const auto& item) {
      return parts_.pools.jobs().copies(item.first).empty();
    });
    const MonoTime began = loop_.now();
    int failures = 0;
    for (const Question& question : questions()) {
      const auto checked = co_await check(question);
      if (!std::exchange(failing_, !checked) && !checked) {
        log::warn("cannot ask GitHub about a job", {{"job", std::to_string(question.job.value())},
                                                    {"cause", checked.error().message}});
      }
      failures +=
          !checked && !checked.error().rate_limited && !checked.error().out_of_reach() ? 1 : 0;
      // What can wait must not hold up the next pass, which may find jobs about to expire.
      if (failures == max_failures_per_pass ||
          (question.urgency == Urgency::spare && loop_.now() - began > interval)) {
        break;
      }
    }
    const Duration spent = std::chrono::floor<Duration>(loop_.now() - began);
    co_await loop_.sleep(std::max(interval - spent, interval / 10) - loop_.jitter(interval / 10));
  }
}

std::vector<JobChecker::Question> JobChecker::questions() const {
  std::vector<Question> questions;
  for (const auto& [key, state] : parts_.pools.all()) {
    for (const Ledger::Entry& entry : state.ledger.entries) {
      if (const auto question =
              entry.job ? question_about(state, entry, *entry.job) : std::nullopt) {
        questions.push_back(*question);
      }
    }
  }
  std::ranges::sort(questions);
  return questions;
}

std::optional<JobChecker::Question> JobChecker::question_about(const PoolState& state,
                                                               const Ledger::Entry& entry,
                                                               const JobRecord& job) const {
  const WallTime now = loop_.wall_now();
  const Duration interval = parts_.settings.recovery_interval;
  const Timestamp expiry = entry.reservation.expiration_time.value_or(Timestamp());
  const auto known = memory_.find(job.id);
  const Memory memory = known != memory_.end() ? known->second : Memory();
  const bool in_backlog = job.state == JobState::backlog;

  const bool expiring = !in_backlog && expiry - now <= close_to_expiry * interval + 1s;
  const bool out_of_patience =
      job.state == JobState::placed && memory.patience_ends && *memory.patience_ends <= now;
  // The replica that made the guess has gone, and the job's labels with it.
  const bool orphaned_guess =
      job.guessed && !parts_.guesses.knows(job.id) && known == memory_.end();
  if (expiring || out_of_patience || orphaned_guess) {
    return Question{Urgency::background, in_backlog, expiry, job.id};
  }

  // Getting a place renews a queued job's expiry, but is no news of the job.
  const auto hold = state.policy(parts_.settings.max_job_duration).running_hold();
  const Timestamp last_news =
      std::max(job.state == JobState::running ? expiry - hold : job.queued_at, memory.asked);
  if (now - last_news >= long_silence * interval) {
    return Question{Urgency::spare, in_backlog, last_news, job.id};
  }
  return std::nullopt;
}

Task<github::ApiResult<Ok>> JobChecker::check(Question question) {
  auto held = parts_.pools.find_held(question.job);
  if (!held) {
    co_return Ok{};
  }
  auto event = co_await fetch_job(
      &github_, held->state->job_of(*held->entry, parts_.settings.enterprise), question.urgency);
  const Timestamp now = to_timestamp(loop_.wall_now());
  if (event || event.error().out_of_reach()) {
    memory_[question.job].asked = now;
  }
  held = parts_.pools.find_held(question.job);
  if (!event || !held) {
    co_return event ? github::ApiResult<Ok>(Ok{}) : event.error();
  }

  Memory& memory = memory_[question.job];
  const JobState state = held->record->state;
  if (std::exchange(memory.pool, held->state->hra->key) != held->state->hra->key ||
      event->action != github::JobAction::queued || state != JobState::placed) {
    memory.patience_ends.reset();
  }
  if (event->action == github::JobAction::queued && state != JobState::running) {
    memory.patience_ends = state == JobState::placed && !memory.patience_ends
                               ? held->entry->reservation.expiration_time
                               : memory.patience_ends;
    const bool moved = co_await reroute(event->job);
    if (moved || state == JobState::backlog) {
      co_return Ok{};  // There is nothing to renew.
    }
  }
  loop_.spawn(apply(std::move(*event)));
  co_return Ok{};
}

Task<bool> JobChecker::reroute(github::Job job) {
  auto held = parts_.pools.find_held(job.id);
  auto& patience_ends = memory_[job.id].patience_ends;
  const bool out_of_patience = patience_ends && *patience_ends <= loop_.wall_now();
  const bool orphaned_guess = held && held->record->guessed && !parts_.guesses.knows(job.id);
  if (!held || !held->state->pool || (!out_of_patience && !orphaned_guess)) {
    co_return false;
  }
  const PoolPtr current = held->state->pool;
  // If this fails the repository counts as private, which admits more groups rather than fewer.
  const auto is_public = co_await fetch_is_public(&github_, job.repository);
  job.is_public = is_public && *is_public;
  if (orphaned_guess) {
    parts_.guesses.add(job);
  }
  if (!out_of_patience) {
    co_return false;
  }

  patience_ends.reset();
  const PoolPtr next = co_await parts_.router.find_next(job, current);
  held = parts_.pools.find_held(job.id);
  if (!next || !held || held->state->hra->key != current->key ||
      held->record->state != JobState::placed) {
    co_return false;
  }
  parts_.ledger.submit(next->key, move_of(*held->entry, Change::Kind::reserve));
  log_correction("moved", job.display_name(), next->key,
                 fmt::format("it waited a whole duration for a runner of {}", current->key.str()));
  co_return true;
}

Task<> JobChecker::apply(github::JobEvent event) {
  co_await dispatcher_.dispatch(github::DeliveryId("job-check"), std::move(event));
}

}  // namespace autoscaler::scaling
