#pragma once

#include <string_view>
#include <vector>

#include "common/result.h"
#include "common/strong_types.h"

namespace autoscaler::server {

// A stored secret often gains a line break or spaces that the one in GitHub may or may not have, so
// both of these accept it with and without.

std::vector<Secret> secrets_from_value(std::string_view value);

// One secret a line; "# " starts a comment. It fails if there is none.
Result<std::vector<Secret>> secrets_from_file(std::string_view content);

// Reads such a file once. It blocks.
Result<std::vector<Secret>> read_secrets_file(const std::string& path);

}  // namespace autoscaler::server
