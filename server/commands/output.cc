#include "server/commands/output.h"

#include <algorithm>

#include <fmt/format.h>

namespace autoscaler::server {

std::string table(const std::vector<std::vector<std::string>>& rows) {
  std::vector<std::size_t> widths;
  for (const auto& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t i = 0; i < row.size(); ++i) {
      widths[i] = std::max(widths[i], shown(row[i]).size());
    }
  }
  std::string text;
  for (const auto& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      text += fmt::format("{:<{}}", shown(row[i]), i + 1 < row.size() ? widths[i] + 2 : 0);
    }
    text += '\n';
  }
  return text;
}

void add_troubles(std::vector<std::vector<std::string>>& rows,
                  const std::vector<scaling::Trouble>& troubles) {
  for (const scaling::Trouble& trouble : troubles) {
    rows.push_back({"Trouble:", trouble.message});
    rows.push_back({"Fix:", trouble.fix});
  }
}

}  // namespace autoscaler::server
