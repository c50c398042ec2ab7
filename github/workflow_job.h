#pragma once

#include <cstdint>
#include <string>

#include "common/json.h"
#include "github/types.h"

namespace autoscaler::github {

enum class JobAction : std::uint8_t { queued, waiting, in_progress, completed, other };

struct JobEvent {
  JobAction action = JobAction::other;
  std::string action_name;  // As sent.
  Job job;
};

// Reads a workflow_job payload. The error names the field that is missing or mistyped.
Result<JobEvent> parse_workflow_job(json::Value payload);

}  // namespace autoscaler::github
