#include "github/actions/platform_labels.h"

#include <array>

namespace autoscaler::github {
namespace {

// The first of each is assumed where the nodes are not known.
constexpr std::array<std::string_view, 3> systems{"linux", "windows", "macos"};
constexpr std::array<std::string_view, 4> architectures{"x64", "x86", "arm", "arm64"};

std::string label_for_node(const std::string& value) {
  if (value == "amd64") {
    return "x64";
  }
  if (value == "386") {
    return "x86";
  }
  return value == "darwin" ? "macos" : value;
}

void add_one_of(std::span<const std::string_view> family, const std::vector<std::string>& on_nodes,
                std::vector<Label>& labels, std::vector<Label>& guesses) {
  if (std::ranges::none_of(family, [&](std::string_view name) {
        return std::ranges::count(labels, Label(std::string(name))) > 0;
      })) {
    labels.emplace_back(on_nodes.empty() ? std::string(family.front())
                                         : label_for_node(on_nodes.front()));
    if (on_nodes.size() != 1) {
      guesses.push_back(labels.back());
    }
  }
}

}  // namespace

std::vector<Label> add_platform_labels(std::vector<Label>& labels,
                                       const std::vector<std::string>& node_systems,
                                       const std::vector<std::string>& node_architectures) {
  std::vector<Label> guesses;
  labels.emplace_back("self-hosted");
  add_one_of(systems, node_systems, labels, guesses);
  add_one_of(architectures, node_architectures, labels, guesses);
  std::ranges::sort(labels);
  labels.erase(std::ranges::unique(labels).begin(), labels.end());
  return guesses;
}

}  // namespace autoscaler::github
