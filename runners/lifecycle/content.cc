#include "runners/lifecycle/content.h"

#include <algorithm>
#include <array>

#include <fmt/format.h>
#include <openssl/sha.h>

#include "common/formats/json_text.h"
#include "common/text.h"
#include "k8s/quantity.h"

namespace autoscaler::runners {
namespace {

using namespace std::string_view_literals;

// Where false and 0 are the defaults, which Go leaves out.
constexpr std::array zero_by_default{
    "readOnly"sv,    "stdin"sv,   "stdinOnce"sv, "tty"sv,    "hostPort"sv, "initialDelaySeconds"sv,
    "hostNetwork"sv, "hostPID"sv, "hostIPC"sv,   "divisor"sv};

// Every value below a path holds a copy of it.
constexpr std::size_t max_path_length = 200;

// An empty security context keeps the Docker sidecar from being privileged, and an empty selector
// selects everything.
bool matters_when_empty(std::string_view key) {
  return key == "securityContext" || key == "labelSelector" || key == "namespaceSelector";
}

// In these, "" is a value like any other.
bool keeps_empty_strings(std::string_view path) {
  return path.ends_with("/nodeSelector") || path.ends_with("/matchLabels") ||
         path.ends_with("/labels") || path.ends_with("/annotations") || path.ends_with("/values") ||
         path.ends_with("/args");
}

bool is_quantity(std::string_view path, std::string_view key) {
  return key == "divisor" || key == "sizeLimit" || key.ends_with("SizeLimit") ||
         path.ends_with("/limits") || path.ends_with("/requests");
}

void add_content(Content& content, const std::string& parent, std::string_view key,
                 json::Value value, Lists lists) {
  std::string path = fmt::format("{}/{}", parent, key);
  if (path.size() > max_path_length) {
    path = name_from(path, 32);
  }
  if (value.is_object()) {
    if (matters_when_empty(key)) {
      content.insert(path);
    }
    for (const auto& [name, member] : value.members()) {
      add_content(content, path, name, member, lists);
    }
    return;
  }
  if (value.is_array()) {
    for (int position = 0; const json::Value item : value.items()) {
      const auto name = lists == Lists::by_name ? item["name"].string() : std::nullopt;
      add_content(content, path, name ? std::string(*name) : std::to_string(position), item, lists);
      ++position;
    }
    return;
  }
  const auto quantity = is_quantity(parent, key) ? quantity_of(value) : std::nullopt;
  const std::string text = quantity ? fmt::format("{:.15g}", *quantity) : json::Text(value).str();
  const bool is_default =
      (text == "false" || text == "0") && std::ranges::count(zero_by_default, key) > 0;
  if (value.present() && (value.string() != "" || keeps_empty_strings(parent)) && !is_default) {
    content.insert(path + '=' + text);
  }
}

}  // namespace

Content content_of(json::Value value, Lists lists) {
  Content content;
  add_content(content, "", "", value, lists);
  return content;
}

Hash hash_of(const Content& content) {
  return Hash(name_from(join({content.begin(), content.end()}, "\n"), 10));
}

std::string name_from(std::string_view seed, std::size_t length) {
  constexpr std::string_view alphabet = "bcdfghjklmnpqrstvwxz2456789";  // As in generated names.
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  SHA256(reinterpret_cast<const unsigned char*>(seed.data()), seed.size(), digest.data());
  std::string name;
  while (name.size() < length) {
    name += alphabet[digest.at(name.size()) % alphabet.size()];
  }
  return name;
}

k8s::ObjectName generated_name(const std::string& prefix, std::string_view seed) {
  constexpr std::size_t suffix_length = 5;
  return k8s::ObjectName(prefix.substr(0, k8s::max_label_length - suffix_length) +
                         name_from(seed, suffix_length));
}

std::optional<long double> quantity_of(json::Value value) {
  return k8s::parse_quantity(value.string() ? value.text() : json::Text(value).str());
}

}  // namespace autoscaler::runners
