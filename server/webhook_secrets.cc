#include "server/webhook_secrets.h"

#include <algorithm>

namespace autoscaler::server {

std::vector<Secret> secrets_from_value(std::string_view value) {
  std::vector<Secret> secrets;
  const std::string_view trimmed = trim(value);
  if (trimmed.empty()) {
    return secrets;
  }
  secrets.emplace_back(std::string(trimmed));
  const std::string_view line = value.substr(0, value.find_last_not_of("\r\n") + 1);
  if (line != trimmed) {
    secrets.emplace_back(std::string(line));
  }
  if (value != line) {
    secrets.emplace_back(std::string(value));
  }
  return secrets;
}

std::vector<Secret> secrets_from_file(std::string_view content) {
  std::vector<Secret> secrets;
  while (!content.empty()) {
    const std::string_view line = content.substr(0, content.find_first_of("\r\n"));
    std::ranges::move(secrets_from_value(line), std::back_inserter(secrets));
    content.remove_prefix(std::min(line.size() + 1, content.size()));
  }
  return secrets;
}

}  // namespace autoscaler::server
