#pragma once

#include <string>

#include "common/result.h"

// These block. On the loop, call them through Loop::run_blocking().
namespace autoscaler {

// Reads a configuration file of at most 16 MiB. The error does not name the path, because a user
// may have given a secret in its place.
Result<std::string> read_file_unnamed(const std::string& path);

// The same, with the path in the error.
Result<std::string> read_file(const std::string& path);

bool file_exists(const std::string& path);

}  // namespace autoscaler
