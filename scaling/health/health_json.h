#pragma once

// Health as every JSON has it.

#include <span>

#include "common/formats/json_text.h"
#include "scaling/reports/pool_report.h"

namespace autoscaler::scaling {

json::Array troubles_json(std::span<const Trouble> troubles);
json::Array jobs_json(std::span<const WaitingJob> jobs);

// Its troubles, its runners, its spares and its waiting jobs.
json::Object health_fields(const PoolReport& pool);

}  // namespace autoscaler::scaling
