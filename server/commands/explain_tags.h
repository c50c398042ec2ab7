#pragma once

#include "server/commands/commands.h"
#include "server/commands/invocation.h"

namespace autoscaler::server {

// `explain --tags`, for a job of GitLab's.
Result<Report> explain_tags(Invocation& invocation);

}  // namespace autoscaler::server
