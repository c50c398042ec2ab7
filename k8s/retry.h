#pragma once

#include <algorithm>
#include <string>
#include <utility>

#include "common/async/backoff.h"
#include "common/log.h"
#include "k8s/client.h"

namespace autoscaler::k8s {

// A run of failures of one piece of work: why it fails, and when to try it again.
class Retry {
 public:
  Retry(Duration first, Duration cap) : backoff_(first, cap) {}

  // Returns the level to log it at, so that a run warns once.
  log::Level record(std::string problem) {
    return std::exchange(problem_, std::move(problem)).empty() ? log::Level::warn
                                                               : log::Level::debug;
  }

  // Half to all of the next back-off, so that replicas do not retry in step, unless the server
  // asked for more.
  Duration delay(Loop& loop, const ApiError& error, Duration least_backoff = {}) {
    const Duration backoff = std::max(backoff_.next(), least_backoff);
    return std::max(error.retry_after, backoff / 2 + loop.jitter(backoff / 2));
  }

  // Ends the run, and returns whether there was one.
  bool reset() {
    backoff_.reset();
    return !std::exchange(problem_, {}).empty();
  }

  // Why the last try failed, or "".
  const std::string& problem() const { return problem_; }

 private:
  Backoff backoff_;
  std::string problem_;
};

}  // namespace autoscaler::k8s
