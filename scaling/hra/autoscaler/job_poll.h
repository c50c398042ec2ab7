#pragma once

#include "scaling/accounts.h"
#include "scaling/hra/rules/pull_metrics.h"

namespace autoscaler::scaling::hra {

// What a pool's queued and running jobs ask for, by listings that began at `round` or later. A
// repository that cannot be read is a fault of the demand, and the others still count. It fails
// only if none can be.
Task<Result<PullDemand>> poll_jobs(AccountPtr account, PoolPtr pool, QueueMetric metric,
                                   MonoTime round);

}  // namespace autoscaler::scaling::hra
