#pragma once

#include <cstdint>
#include <string>

#include "common/formats/json.h"
#include "common/time.h"
#include "github/types.h"

namespace autoscaler::github {

enum class JobAction : std::uint8_t { queued, waiting, in_progress, completed, other };

struct JobEvent {
  JobAction action = JobAction::other;
  std::string action_name;  // As sent.
  Job job;
  RunnerName runner;                   // Empty until it has one, and sometimes after.
  std::optional<Timestamp> queued_at;  // Set only for a job that was queued before it was heard of.
  // By GitHub's clock. It gives a job that has not started a `started` too.
  std::optional<Timestamp> created;
  std::optional<Timestamp> started;
  std::optional<Timestamp> completed;
};

// The JSON of a delivery's body, which is either JSON or a form that holds it.
Result<json::Document> parse_delivery_body(std::string_view content_type, std::string_view body);

// Reads a workflow_job payload. The error names the field that is missing or mistyped.
Result<JobEvent> parse_workflow_job(json::Value payload);

// Reads a job as the REST API returns it, as the event that would bring it to that state. The
// result has no repository.
Result<JobEvent> parse_job_state(json::Value job);

}  // namespace autoscaler::github
