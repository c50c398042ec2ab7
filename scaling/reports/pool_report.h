#pragma once

#include <string>
#include <vector>

#include "scaling/hra/pools.h"
#include "scaling/hra/rules/pull_metrics.h"
#include "scaling/hra/rules/waiting.h"

namespace autoscaler::scaling {

// One pool as it is now, for people and for metrics. It does not last across a wait.
struct PoolReport {
  const PoolState* state = nullptr;
  std::optional<int> replicas;
  std::optional<int> stored_replicas;  // They differ only in a dry run.
  int minimum = 0;                     // With its schedules.
  JobCounts jobs;
  std::chrono::seconds longest_wait{};  // Of the jobs that have not started.
  PullDemand pull;
  std::string reason;  // Why it has its count; "" if that is not known here.
  std::vector<std::string> faults;
  std::vector<std::string> limits;  // What holds it back, though nothing is broken.
};

}  // namespace autoscaler::scaling
