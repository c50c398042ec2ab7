#pragma once

#include <map>
#include <string>
#include <string_view>

namespace autoscaler {

// Environment variables as a value, so that code reads the ones that it is given.
using Environment = std::map<std::string, std::string, std::less<>>;

Environment process_environment();

// The variable's value, or "" if it is unset.
std::string_view value_of(const Environment& environment, std::string_view name);

}  // namespace autoscaler
