#pragma once

#include <stop_token>
#include <string>
#include <vector>

#include "common/environment.h"
#include "common/result.h"
#include "common/time.h"

namespace autoscaler {

// Runs a program, found on the PATH, and returns its standard output. Its standard error is ours.
// It blocks, and kills the program after `timeout`, or at `stop`.
Result<std::string> capture_output(const std::vector<std::string>& command,
                                   const Environment& environment, Duration timeout,
                                   const std::stop_token& stop = {});

}  // namespace autoscaler
