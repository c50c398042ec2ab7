#pragma once

#include <string>
#include <vector>

#include "common/text.h"
#include "scaling/health/trouble.h"

namespace autoscaler::server {

// Text from a payload, a manifest or a server, whole, and safe for a terminal.
inline std::string shown(std::string_view text) {
  return printable(text, std::string::npos);
}

// Aligns the columns, and makes each cell safe.
std::string table(const std::vector<std::vector<std::string>>& rows);

// Two rows of such a table for each.
void add_troubles(std::vector<std::vector<std::string>>& rows,
                  const std::vector<scaling::Trouble>& troubles);

}  // namespace autoscaler::server
