#pragma once

#include <set>

#include "github/webhooks/delivery_log.h"
#include "scaling/hra/webhook/dispatcher.h"

namespace autoscaler::scaling::hra {

// Finds the jobs that the process before this one had not placed. GitHub's log does not show which
// of the deliveries that succeeded those were, so it reads the newest, and asks about each job that
// no ledger knows. Every replica does this once, since each had jobs of its own.
class UnplacedRecovery {
 public:
  // All of these must outlive it.
  struct Parts {
    github::Client& github;
    const Pools& pools;
    const JobFinder& finder;
    Dispatcher& dispatcher;
    const Settings& settings;
  };

  // Each costs one call or two.
  static constexpr std::size_t max_deliveries = 1'000;

  UnplacedRecovery(Loop& loop, Parts parts);

 private:
  Task<> run(github::Hook hook);
  // Looks at the `queued` deliveries between those times, newest first.
  Task<> scan(github::Hook hook, Timestamp from, Timestamp to, std::set<github::DeliveryId>* seen);
  Task<github::ApiResult<Ok>> recover(github::Hook hook, github::Attempt attempt);
  // Tries again while the failure may pass.
  template <typename T>
  Task<github::ApiResult<T>> patiently(std::function<Task<github::ApiResult<T>>()> call);

  Loop& loop_;
  Parts parts_;
};

}  // namespace autoscaler::scaling::hra
