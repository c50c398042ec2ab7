#pragma once

#include "scaling/hra/pools.h"
#include "scaling/hra/webhook/job_router.h"
#include "scaling/reports/explanation.h"

namespace autoscaler::scaling::hra {

// Adds each HRA's verdict on the job, and what the ledgers know of it. It blocks on the loop.
void explain_job(Loop& loop, const Settings& settings, const Cluster& cluster, const Pools& pools,
                 JobRouter& router, Explanation& explanation);

}  // namespace autoscaler::scaling::hra
