#include "scaling/hra/webhook/job_checker.h"

#include <algorithm>
#include <set>
#include <tuple>

#include "common/log.h"
#include "scaling/hra/webhook/failure_limit.h"

namespace autoscaler::scaling::hra {
namespace {

using github::Urgency;

// In recovery intervals. A job gets two tries before it expires.
constexpr int close_to_expiry = 2;
constexpr int long_silence = 10;

constexpr std::size_t max_lapsed = 10'000;

}  // namespace

JobChecker::JobChecker(Loop& loop, k8s::Gate& gate, Parts parts) : loop_(loop), parts_(parts) {
  gate.run_while_open([this] { return run(); });
  parts.ledger.expired.subscribe([this](const PoolState& state, const Ledger::Entry& entry) {
    if (state.pool && !state.pool->may_serve(state.job_of(entry, parts_.settings.enterprise))) {
      return;
    }
    if (lapsed_.empty()) {
      loop_.spawn(revive_lapsed());
    }
    if (lapsed_.size() < max_lapsed) {
      lapsed_.push_back({state.job_of(entry, parts_.settings.enterprise), state.hra->credentials,
                         state.hra->key, entry.job->queued_at});
    }
  });
}

Task<> JobChecker::run() {
  co_await parts_.pools.ready().wait();
  std::set<std::optional<k8s::ObjectKey>> secrets;
  for (const auto& [key, state] : parts_.pools.all()) {
    secrets.insert(state.hra->credentials);
  }
  for (const auto& secret : secrets) {
    std::ignore =
        co_await parts_.accounts.await(secret);  // Or the first pass would skip their pools.
  }
  const Duration interval = parts_.settings.recovery_interval;
  while (true) {
    std::erase_if(memory_, [this](const auto& item) {
      return parts_.pools.jobs().copies(item.first).empty();
    });
    const MonoTime began = loop_.now();
    FailureLimit failures;
    for (const Question& question : questions()) {
      const auto checked = co_await check(question);
      if (!std::exchange(failing_, !checked) && !checked) {
        log::warn("cannot ask GitHub about a job", {{"job", std::to_string(question.job.value())},
                                                    {"cause", checked.error().message}});
      }
      if (!checked) {
        failures.count(checked.error());
      }
      // What can wait must not hold up the next pass, which may find jobs about to expire.
      if (failures.reached() ||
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
    if (!account_for(state.hra->credentials) || (state.pool && state.pool->scope_forbidden)) {
      continue;
    }
    for (const Ledger::Entry& entry : state.ledger.entries) {
      const bool is_its_own =
          entry.job &&
          (!state.pool || state.pool->may_serve(state.job_of(entry, parts_.settings.enterprise)));
      if (const auto question =
              is_its_own ? question_about(state, entry, *entry.job) : std::nullopt) {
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
      job.state == JobState::placed && memory.patience && memory.patience->ends <= now;
  // The replica that made the guess has gone, and the job's labels with it.
  const bool orphaned_guess =
      job.guessed && !parts_.guesses.knows(job.id) && memory.asked == Timestamp();
  if (expiring || out_of_patience || orphaned_guess) {
    return Question{Urgency::renewal, in_backlog, expiry, job.id, state.hra->key};
  }

  // Getting a place renews a queued job's expiry, but is no news of the job.
  const auto hold = state.policy(parts_.settings.max_job_duration).running_hold();
  const Timestamp last_news =
      std::max(job.state == JobState::running ? expiry - hold : job.queued_at, memory.asked);
  if (now - last_news >= long_silence * interval) {
    return Question{Urgency::spare, in_backlog, last_news, job.id, state.hra->key};
  }
  return std::nullopt;
}

Task<github::ApiResult<Ok>> JobChecker::check(Question question) {
  const auto held = parts_.pools.held_in(question.pool, question.job);
  const AccountPtr account = held ? account_for(held->state->hra->credentials) : nullptr;
  if (!account) {
    co_return Ok{};
  }
  auto event = co_await fetch_job(&account->client,
                                  held->state->job_of(*held->entry, parts_.settings.enterprise),
                                  question.urgency);
  // After a passing failure the question stays due.
  if (event || event.error().out_of_reach()) {
    memory_[question.job].asked = loop_.timestamp();
  }
  // A pending job is not waiting for a runner yet.
  if (event ? event->action_name != "queued" : event.error().out_of_reach()) {
    memory_[question.job].patience.reset();
  }
  if (!event) {
    co_return event.error();
  }
  if (event->action != github::JobAction::queued ||
      co_await keeps_its_place(account, question.pool, event->job)) {
    loop_.spawn(apply(std::move(*event)));
  }
  co_return Ok{};
}

// Reroutes a job that GitHub shows as queued, if there is cause to.
Task<bool> JobChecker::keeps_its_place(AccountPtr account, k8s::ObjectKey holder, github::Job job) {
  auto held = parts_.pools.held_in(holder, job.id);
  if (!held) {
    co_return false;
  }
  if (held->record->state != JobState::running &&
      gives_up_on(job, holder, held->record->queued_at)) {
    parts_.ledger.submit(holder, {.kind = Change::Kind::give_up, .job = job.id});
    co_return false;
  }
  const PoolPtr pool = held->state->pool;
  const bool placed = held->record->state == JobState::placed;
  auto& patience = memory_[job.id].patience;
  if (!placed || !pool) {
    patience.reset();
  } else if (!patience || patience->pool != pool->key) {
    patience = {pool->key, held->entry->reservation.expiration_time.value_or(Timestamp())};
  }
  if (patience && patience->ends <= loop_.wall_now() &&
      parts_.pools.index().matching(job).size() < 2) {
    patience.reset();  // There is nowhere else to go.
  }
  const bool waited_in_vain = patience && patience->ends <= loop_.wall_now();
  const bool orphaned_guess = held->record->guessed && !parts_.guesses.knows(job.id);
  if (!waited_in_vain && !orphaned_guess) {
    co_return placed;
  }

  const auto whole = co_await github::with_visibility(&account->client, job);
  if (whole && orphaned_guess) {
    parts_.guesses.add(*whole);
  }
  if (!whole || !waited_in_vain) {
    co_return placed;
  }
  patience.reset();
  co_return !co_await move_on(*whole, pool);
}

Task<bool> JobChecker::move_on(github::Job job, PoolPtr current) {
  co_await parts_.finder.prepare(job);
  const PoolPtr next = co_await parts_.router.find_next(job, current);
  const auto held = parts_.pools.held_in(current->key, job.id);
  const auto copies = parts_.finder.copies(job);
  if (!next || !held || copies.empty() || copies.front().pool != current->key ||
      held->record->state != JobState::placed) {
    co_return false;
  }
  parts_.ledger.submit(next->key, move_of(*held->entry, Change::Kind::reserve));
  parts_.ledger.journal().corrected(
      "moved", job.display_name(), next->key,
      fmt::format("it waited a whole duration for a runner of {}", current->key.str()));
  co_return true;
}

bool JobChecker::gives_up_on(const github::Job& job, const k8s::ObjectKey& pool,
                             Timestamp queued_at) {
  const std::chrono::seconds age = loop_.timestamp() - queued_at;
  if (age >= longest_queueing) {
    parts_.ledger.journal().corrected(
        "dropped", job.display_name(), pool,
        fmt::format("GitHub still calls it queued after {}, so it will never run",
                    format_age(age)));
  }
  return age >= longest_queueing;
}

Task<> JobChecker::revive_lapsed() {
  while (!lapsed_.empty()) {
    std::ignore = co_await parts_.accounts.await(lapsed_.front().credentials);
    const AccountPtr account = account_for(lapsed_.front().credentials);
    if (!account) {
      lapsed_.pop_front();
      continue;
    }
    // Routing it again needs to know whether its repository is public.
    const auto job = co_await github::with_visibility(&account->client, lapsed_.front().job);
    auto event = job ? co_await fetch_job(&account->client, *job, Urgency::renewal) : job.error();
    if (!event && !event.error().out_of_reach()) {
      lapsed_.push_back(lapsed_.front());
      co_await loop_.sleep(parts_.settings.recovery_interval);
    } else if (const Lapsed& lapsed = lapsed_.front();
               event && event->action != github::JobAction::completed &&
               (event->action != github::JobAction::queued ||
                !gives_up_on(lapsed.job, lapsed.pool, lapsed.queued_at))) {
      event->queued_at = lapsed.queued_at;
      loop_.spawn(apply(std::move(*event)));
    }
    lapsed_.pop_front();
  }
}

AccountPtr JobChecker::account_for(const std::optional<k8s::ObjectKey>& credentials) const {
  const auto account = parts_.accounts.find(credentials);
  return account ? *account : nullptr;
}

Task<> JobChecker::apply(github::JobEvent event) {
  co_await parts_.dispatcher.dispatch(github::DeliveryId("job-check"), std::move(event));
}

}  // namespace autoscaler::scaling::hra
