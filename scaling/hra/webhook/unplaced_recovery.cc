#include "scaling/hra/webhook/unplaced_recovery.h"

#include "common/log.h"
#include "github/actions/jobs.h"

namespace autoscaler::scaling::hra {
namespace {

using github::Urgency;

// In a rollout, the old process takes deliveries for a while after the new one has started.
constexpr std::chrono::seconds handover = 1min;
// A record can take minutes to appear in the log.
constexpr std::chrono::seconds log_delay = 5min;
constexpr int max_pages = 100;
constexpr int max_tries = 60;

}  // namespace

UnplacedRecovery::UnplacedRecovery(Loop& loop, Parts parts) : loop_(loop), parts_(parts) {
  for (const github::Hook& hook : parts.settings.hooks) {
    loop.spawn(run(hook));
  }
}

template <typename T>
Task<github::ApiResult<T>> UnplacedRecovery::patiently(
    std::function<Task<github::ApiResult<T>>()> call) {
  for (int tries = 1;; ++tries) {
    auto result = co_await call();
    if (result || tries == max_tries ||
        (result.error().status / 100 == 4 && !result.error().rate_limited)) {
      co_return result;
    }
    co_await loop_.sleep(parts_.settings.recovery_interval);
  }
}

Task<> UnplacedRecovery::run(github::Hook hook) {
  co_await parts_.pools.ready().wait();
  const Timestamp started = loop_.timestamp();
  std::set<github::DeliveryId> seen;
  co_await scan(hook, started - backlog_lifetime, started, &seen);
  co_await loop_.sleep(log_delay);
  co_await scan(hook, started - log_delay, started + handover, &seen);
}

Task<> UnplacedRecovery::scan(github::Hook hook, Timestamp from, Timestamp to,
                              std::set<github::DeliveryId>* seen) {
  const std::size_t limit = seen->size() + max_deliveries;
  std::optional<Url> next;
  for (int pages = 0; pages < max_pages && (pages == 0 || next); ++pages) {
    const auto page = co_await patiently<github::AttemptPage>([&] {
      return next ? list_older_attempts(&parts_.github, hook, *next, Urgency::spare)
                  : list_newest_attempts(&parts_.github, hook, {});
    });
    if (!page) {
      co_return;  // The replay of missed deliveries reads the same log, and says why.
    }
    for (const github::Attempt& attempt : page->attempts) {
      if (attempt.at < from || seen->size() == limit) {
        co_return;
      }
      if (attempt.at > to || !attempt.succeeded || attempt.event != "workflow_job" ||
          attempt.action != "queued" || !seen->insert(attempt.delivery).second) {
        continue;
      }
      if (const auto done = co_await patiently<Ok>([&] { return recover(hook, attempt); }); !done) {
        log::debug("cannot tell whether a job is still queued",
                   {{"delivery", attempt.delivery.str()}, {"cause", done.error().message}});
      }
    }
    next = page->next;
  }
}

Task<github::ApiResult<Ok>> UnplacedRecovery::recover(github::Hook hook, github::Attempt attempt) {
  auto event = co_await fetch_attempt(&parts_.github, std::move(hook), attempt.id, Urgency::spare);
  if (!event) {
    co_return event.error();
  }
  parts_.dispatcher.fill_in_enterprise(event->job);
  if (!parts_.finder.copies(event->job).empty() ||
      (!UnplacedJobs::may_be_ours(event->job) && !parts_.pools.index().has_match(event->job))) {
    co_return Ok{};
  }
  event = co_await fetch_job(&parts_.github, event->job, Urgency::spare);
  if (!event) {
    co_return event.error();
  }
  if (event->action == github::JobAction::queued) {
    event->queued_at = attempt.at;
    co_await parts_.dispatcher.dispatch(github::DeliveryId("replay:" + attempt.delivery.str()),
                                        std::move(*event));
  }
  co_return Ok{};
}

}  // namespace autoscaler::scaling::hra
