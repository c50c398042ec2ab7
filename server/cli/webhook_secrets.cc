#include "server/cli/webhook_secrets.h"

#include <algorithm>

#include "common/files.h"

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

Result<std::vector<Secret>> secrets_from_file(std::string_view content) {
  // Anyone could guess a line that was never meant as a secret.
  if (content.find("-----BEGIN") != std::string_view::npos) {
    return Error{
        "the file holds a PEM key or certificate; give the file with the webhook's secret"};
  }
  std::vector<Secret> secrets;
  while (!content.empty()) {
    const std::string_view line = content.substr(0, content.find_first_of("\r\n"));
    const std::string_view first_word = trim(line).substr(0, trim(line).find_first_of(" \t"));
    if (first_word.find_first_not_of('#') != std::string_view::npos) {
      std::ranges::move(secrets_from_value(line), std::back_inserter(secrets));
    }
    content.remove_prefix(std::min(line.size() + 1, content.size()));
  }
  if (secrets.empty()) {
    return Error{"the file is empty; put one secret on each line"};
  }
  return secrets;
}

Result<std::vector<Secret>> read_secrets_file(const std::string& path) {
  const auto text = read_file(path);
  auto secrets = text ? secrets_from_file(*text) : text.error();
  return secrets ? secrets : failure("--github-webhook-secret-file: {}", secrets.error().message);
}

}  // namespace autoscaler::server
