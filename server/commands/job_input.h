#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/formats/documents.h"
#include "github/webhooks/workflow_job.h"
#include "scaling/reports/pool_report.h"
#include "server/cli/flags.h"

namespace autoscaler::server {

// The ways in which a person names a job, or its pool.

// What is known of one. An id of 0 and an empty repository are unknown.
struct NamedJob {
  github::Job job;
  bool has_labels = false;
  bool knows_if_public = false;
};

// From --repo, --labels, --public and --job, and from a job's URL as the operand.
Result<NamedJob> job_in_flags(const Flags& flags);

// From "123", "owner/repo#123", or a job's page or API address.
Result<github::Job> parse_job_reference(std::string_view text);

// The pools that "name" or "namespace/name" could mean; all of them for "".
Result<std::vector<scaling::PoolId>> pools_named(const std::vector<scaling::PoolReport>& all,
                                                 const std::string& name);

// A file's payloads, as GitHub sent them or inside its records of deliveries. It fails if there is
// none. It blocks.
struct Payload {
  SavedDocument document;
  std::string event;  // For X-GitHub-Event.
};
Result<std::vector<Payload>> read_payloads(const std::string& path);

// The error names the file and line.
Result<github::JobEvent> job_event_in(const Payload& payload);

}  // namespace autoscaler::server
