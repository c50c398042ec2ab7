#include "scaling/hra/webhook/delivery_recovery.h"

#include <algorithm>
#include <tuple>

#include "common/log.h"
#include "github/actions/jobs.h"
#include "scaling/hra/webhook/failure_limit.h"

namespace autoscaler::scaling::hra {
namespace {

using github::Urgency;

// GitHub ends a job that has been queued for longer.
constexpr std::chrono::seconds horizon = 24h;

// A record can take minutes to appear. Going back that far every time would waste the rate limit,
// so most scans overlap a little, and an occasional one a lot.
constexpr std::chrono::seconds overlap = 1min;
constexpr std::chrono::seconds deep_overlap = 15min;
constexpr std::chrono::seconds deep_scan_interval = 5min;

// These keep a long log and a long outage from holding up the next pass.
constexpr int max_pages_per_pass = 50;
constexpr std::size_t max_missed = 50'000;
constexpr std::size_t max_scans = 8;

// Logs when a lasting problem begins, and nothing while it lasts.
void report(std::string& standing, const std::string& problem, std::string_view message,
            log::Fields fields) {
  log::write(std::exchange(standing, problem).empty() ? log::Level::warn : log::Level::debug,
             message, fields);
}

}  // namespace

DeliveryRecovery::DeliveryRecovery(Loop& loop, github::Client& github, k8s::Gate& gate,
                                   const Pools& pools, const JobFinder& finder,
                                   Dispatcher& dispatcher, const Settings& settings, Stats& stats)
    : loop_(loop),
      github_(github),
      gate_(gate),
      pools_(pools),
      finder_(finder),
      dispatcher_(dispatcher),
      interval_(settings.recovery_interval),
      stats_(stats),
      caught_up_(loop.now()) {
  for (const github::Hook& hook : settings.hooks) {
    logs_.push_back({.hook = hook});
  }
  gate.run_while_open([this] {
    caught_up_ = loop_.now();  // Until now, the lag was another replica's.
    return run();
  });
}

Duration DeliveryRecovery::lag() const {
  return gate_.is_open() ? std::chrono::floor<Duration>(loop_.now() - caught_up_) : 0s;
}

Task<> DeliveryRecovery::run() {
  co_await pools_.ready().wait();
  while (true) {
    const MonoTime began = loop_.now();
    const Timestamp oldest = loop_.timestamp() - horizon;
    std::erase_if(settled_, [&](const auto& item) { return item.second < oldest; });
    std::erase_if(missed_, [&](const auto& item) { return item.second.at < oldest; });

    for (Log& log : logs_) {
      plan_scan(log);
      co_await read(&log);
    }
    co_await replay_all();
    if (std::ranges::all_of(logs_, [](const Log& log) { return log.scans.empty(); }) &&
        std::ranges::all_of(missed_, [](const auto& item) { return item.second.storing; })) {
      caught_up_ = began;
    }
    co_await loop_.sleep(interval_ - loop_.jitter(interval_ / 10));
  }
}

void DeliveryRecovery::plan_scan(Log& log) const {
  const Timestamp now = loop_.timestamp();
  Timestamp back_to = log.last_scan ? *log.last_scan - overlap : now - horizon;
  if (!log.last_deep_scan || now - *log.last_deep_scan >= deep_scan_interval) {
    back_to = std::min(back_to, log.last_deep_scan.value_or(now) - deep_overlap);
    log.last_deep_scan = now;
  }
  log.last_scan = now;
  // The new scan covers any that has not begun, and the newest of too many.
  while (!log.scans.empty() && (!log.scans.front().page || log.scans.size() >= max_scans)) {
    back_to = std::min(back_to, log.scans.front().back_to);
    log.scans.pop_front();
  }
  log.scans.push_front({.back_to = std::max(back_to, now - horizon)});
}

Task<> DeliveryRecovery::read(Log* log) {
  for (int pages = 0; pages < max_pages_per_pass && !log->scans.empty(); ++pages) {
    Scan& scan = log->scans.front();
    if (scan.page && missed_.size() >= max_missed) {
      co_return;
    }
    // A day of a busy log takes more calls than an hour allows.
    const Urgency urgency =
        scan.reached + deep_overlap > loop_.wall_now() ? Urgency::replay : Urgency::spare;
    const auto page =
        co_await (scan.page ? list_older_attempts(&github_, log->hook, *scan.page, urgency)
                            : list_newest_attempts(&github_, log->hook, log->newest));
    if (!page) {
      const github::ApiError& error = page.error();
      if (error.status == 400 || error.status == 422) {
        scan.page.reset();  // GitHub no longer knows the cursor.
      }
      report(log->problem, error.message, "cannot read a delivery log",
             {{"hook", log->hook.path}, {"cause", error.message}});
      co_return;
    }
    log->problem.clear();
    for (const github::Attempt& attempt : page->attempts) {
      take_note(*log, attempt);
    }
    if (!std::exchange(scan.page, page->next)) {
      log->newest = *page;
    }
    scan.reached = page->attempts.empty() ? Timestamp() : page->attempts.back().at;
    if (!page->next || scan.reached < scan.back_to) {
      log->scans.pop_front();
    }
  }
}

void DeliveryRecovery::take_note(const Log& log, const github::Attempt& attempt) {
  if (attempt.event != "workflow_job" || attempt.action == "waiting" ||
      attempt.at < loop_.timestamp() - horizon) {
    return;
  }
  if (attempt.succeeded && attempt.redelivery) {
    settle(attempt.delivery);
  } else if (!attempt.succeeded && !settled_.contains(attempt.delivery)) {
    missed_.try_emplace(attempt.delivery, Missed{.log = &log,
                                                 .attempt = attempt.id,
                                                 .at = attempt.at,
                                                 .queued = attempt.action == "queued",
                                                 .backoff = {interval_ / 2, 30 * interval_}});
  }
}

Task<> DeliveryRecovery::replay_all() {
  // A missed `queued` strands a job; the others cost at most a spare runner. Those that have failed
  // come last, so that they cannot hold up the rest.
  std::vector<std::tuple<bool, bool, Timestamp, github::AttemptId, github::DeliveryId>> due;
  for (const auto& [delivery, missed] : missed_) {
    if (!missed.storing && missed.retry_at <= loop_.now()) {
      due.emplace_back(!missed.tried, missed.queued, missed.at, missed.attempt, delivery);
    }
  }
  std::ranges::sort(due, std::greater());

  FailureLimit failures;
  const MonoTime began = loop_.now();
  for (const auto& [fresh, queued, at, attempt, delivery] : due) {
    const auto replayed = co_await replay(delivery, missed_.at(delivery));
    if (replayed) {
      replay_problem_.clear();
    } else {
      const github::ApiError& error = replayed.error();
      report(replay_problem_, error.message, "cannot replay a missed delivery",
             {{"delivery", delivery.str()}, {"cause", error.message}});
      if (error.status == 404 || error.status == 422) {
        settle(delivery);  // The record or the job is gone, and asking again would not help.
      } else if (!error.rate_limited) {
        Missed& missed = missed_.at(delivery);
        missed.retry_at = loop_.now() + missed.backoff.next();
        missed.tried = true;
        failures.count(error);
      }
    }
    // Newer misses may be waiting in the log by now.
    if (failures.reached() || loop_.now() - began > std::max<Duration>(interval_, 10s)) {
      break;
    }
  }
}

Task<github::ApiResult<Ok>> DeliveryRecovery::replay(github::DeliveryId delivery, Missed missed) {
  const Urgency urgency = missed.queued && !missed.tried ? Urgency::replay : Urgency::spare;
  auto event = co_await fetch_attempt(&github_, missed.log->hook, missed.attempt, urgency);
  if (event) {
    dispatcher_.fill_in_enterprise(event->job);
  }
  const bool is_of_no_interest =
      event && !dispatcher_.concerns_us(*event) && !UnplacedJobs::may_be_ours(event->job);
  if (event && (is_of_no_interest || finder_.finished_in(event->job))) {
    settle(delivery);
    co_return Ok{};
  }
  // Any other state may have passed by now.
  if (event && event->action != github::JobAction::completed) {
    event = co_await fetch_job(&github_, event->job, urgency);
  }
  if (!event) {
    co_return event.error();
  }
  // Long-finished jobs would only push recent ones out of their pool's memory.
  if (event->action == github::JobAction::completed &&
      missed.at + finished_lifetime < loop_.wall_now() &&
      pools_.jobs().copies(event->job.id).empty()) {
    settle(delivery);
    co_return Ok{};
  }
  if (missed.queued) {
    event->queued_at = missed.at;
  }
  // Not awaited, so that replays for one pool share their writes.
  missed_.at(delivery).storing = true;
  loop_.spawn(apply(std::move(delivery), std::move(*event)));
  co_return Ok{};
}

Task<> DeliveryRecovery::apply(github::DeliveryId delivery, github::JobEvent event) {
  const Decision decision = co_await dispatcher_.dispatch(
      github::DeliveryId("replay:" + delivery.str()), std::move(event));
  if (decision.outcome != Outcome::unavailable) {
    ++stats_.recovered_deliveries;
    settle(delivery);
  } else if (const auto missed = missed_.find(delivery); missed != missed_.end()) {
    missed->second.storing = false;
    missed->second.retry_at = loop_.now() + missed->second.backoff.next();
  }
}

void DeliveryRecovery::settle(const github::DeliveryId& delivery) {
  missed_.erase(delivery);
  settled_.try_emplace(delivery, loop_.timestamp());
}

}  // namespace autoscaler::scaling::hra
