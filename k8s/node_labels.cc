#include "k8s/node_labels.h"

#include <algorithm>

#include "k8s/codec.h"

namespace autoscaler::k8s {
namespace {

// Those of `values` that the label may have.
std::vector<std::string> possible_values(json::Value pod_spec, const std::string& name,
                                         std::vector<std::string> values) {
  const std::array keys{"kubernetes.io/" + name, "beta.kubernetes.io/" + name};
  for (const std::string& key : keys) {
    if (const json::Value selected = pod_spec["nodeSelector"][key]; selected.present()) {
      return {selected.text()};
    }
  }
  const std::size_t all = values.size();
  const json::Value required =
      pod_spec["affinity"]["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"];
  std::vector<Selector> terms;
  for (const json::Value term : required["nodeSelectorTerms"].items()) {
    std::erase_if(terms.emplace_back(decode_selector(term)).requirements,
                  [&](const auto& each) { return std::ranges::count(keys, each.key) == 0; });
  }
  // A node need meet only one of the terms.
  std::erase_if(values, [&](const std::string& value) {
    return std::ranges::none_of(terms, [&](const Selector& term) {
      return term.matches({{keys[0], value}, {keys[1], value}});
    });
  });
  return values.size() < all ? values : std::vector<std::string>();
}

}  // namespace

std::vector<std::string> node_systems_of(json::Value pod_spec) {
  const std::string declared = pod_spec["os"]["name"].text();
  return declared.empty() ? possible_values(pod_spec, "os", {"linux", "windows"})
                          : std::vector{declared};
}

std::vector<std::string> node_architectures_of(json::Value pod_spec) {
  return possible_values(pod_spec, "arch",
                         {"amd64", "arm64", "arm", "386", "ppc64le", "s390x", "riscv64"});
}

}  // namespace autoscaler::k8s
