#pragma once

#include <string>

#include "common/result.h"

// These block. On the loop, call them through Loop::run_blocking().
namespace autoscaler {

// Reads a configuration file of at most 16 MiB.
Result<std::string> read_file(const std::string& path);

// The same for a reader that knows UTF-16, which read_file() refuses.
Result<std::string> read_any_text(const std::string& path);

// The path, for an error. People give a key or a secret where its path belongs, so a value that
// does not look like a path is left out.
std::string describe_path(const std::string& path);

// Only its owner may read it. It appears whole or not at all.
Result<> write_private_file(const std::string& path, std::string_view content);

bool file_exists(const std::string& path);

}  // namespace autoscaler
