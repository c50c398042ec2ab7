#include "runners/lifecycle/drains/nodes.h"

#include <algorithm>
#include <array>

#include "k8s/codec.h"
#include "k8s/resources.h"

namespace autoscaler::runners {
namespace {

// Karpenter's, from and before its version 1, and the cluster autoscaler's.
constexpr auto removal_taints = std::to_array<std::string_view>(
    {"karpenter.sh/disrupted", "karpenter.sh/disruption", "ToBeDeletedByClusterAutoscaler"});

}  // namespace

DrainingNodes::DrainingNodes(Loop& loop, k8s::Client& client)
    : loop_(loop),
      // A node's JSON is several times a pod's.
      nodes_(loop, client, {.resource = k8s::node_resource, .optional = true, .page_size = 100},
             decode) {
  nodes_.changed.subscribe(std::bind_front(&DrainingNodes::on_change, this));
}

DrainingNodes::Node DrainingNodes::decode(json::Value object) {
  auto node = k8s::with_metadata<Node>(object);
  node.is_draining = object["spec"]["unschedulable"].boolean() == true ||
                     std::ranges::any_of(object["spec"]["taints"].items(), [](json::Value taint) {
                       return std::ranges::count(removal_taints, taint["key"].text()) > 0;
                     });
  return node;
}

void DrainingNodes::on_change(const k8s::ObjectKey& key) {
  if (const auto node = nodes_.find(key); !node || !node->is_draining) {
    since_.erase(key.name);
  } else if (since_.try_emplace(key.name, loop_.timestamp()).second) {
    began.emit(key.name);
  }
}

bool DrainingNodes::is_draining_under(const RunnerPod& pod) const {
  const auto since = since_.find(pod.node);
  return since != since_.end() && pod.created <= since->second;
}

}  // namespace autoscaler::runners
