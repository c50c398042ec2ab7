#pragma once

#include "server/cli/config.h"

namespace autoscaler::server {

// Serves until SIGTERM or SIGINT, then finishes the work in hand. It fails only when it cannot
// start, which is always a matter of configuration.
Result<> serve(const Config& config);

}  // namespace autoscaler::server
