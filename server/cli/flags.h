#pragma once

#include <span>
#include <string>

#include "common/environment.h"
#include "common/flags.h"

namespace autoscaler::server {

// `arguments` starts with the program's name. Errors never quote a value, which may be a secret.
Result<Flags> parse_flags(std::span<const std::string> arguments, const Environment& environment,
                          std::span<const Flag> service_flags);

}  // namespace autoscaler::server
