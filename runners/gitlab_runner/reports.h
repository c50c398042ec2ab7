#pragma once

#include "runners/gitlab_runner/controllers/notes.h"
#include "runners/gitlab_runner/inventory.h"
#include "scaling/health/census.h"
#include "scaling/reports/pool_report.h"

namespace autoscaler::runners::gitlab_runner {

Status status_for(const Draft& draft, const std::vector<Problem>& problems, Timestamp now);

// Why no manager takes its jobs, once that has lasted a moment, or "".
std::string manager_trouble(const Inventory& inventory, const Pool& pool, Timestamp now);

// `note` is null on a replica that does not look after the pool.
scaling::PoolReport report_on(const Loop& loop, const Inventory& inventory, const Pool& pool,
                              const Note* note);

// Its jobs' pods count as its runners.
void count_pods(const Inventory& inventory, scaling::Census& census);

}  // namespace autoscaler::runners::gitlab_runner
