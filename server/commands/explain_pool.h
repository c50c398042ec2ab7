#pragma once

#include "server/commands/commands.h"
#include "server/commands/invocation.h"

namespace autoscaler::server {

// `explain --pool`: one pool's health, and its waiting jobs.
Result<Report> explain_pool(Invocation& invocation);

}  // namespace autoscaler::server
