#pragma once

#include <string>
#include <vector>

#include "common/environment.h"
#include "common/result.h"
#include "common/time.h"

namespace autoscaler {

// Runs a program, found on the PATH, and returns its standard output. Its standard error is ours.
// It blocks, and kills the program after `timeout`.
Result<std::string> capture_output(const std::vector<std::string>& command,
                                   const Environment& environment, Duration timeout);

}  // namespace autoscaler
