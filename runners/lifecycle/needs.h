#pragma once

#include <vector>

#include "k8s/permission.h"
#include "k8s/resources.h"

namespace autoscaler::runners {

// What the lifecycle needs beside the rights to its kind's pods and pools. `ns` is empty for all.
inline std::vector<k8s::Permission> lifecycle_permissions(const k8s::Namespace& ns, bool protects) {
  using k8s::allow;
  k8s::Permission budgets =
      allow({"list", "watch", "create", "delete"}, k8s::disruption_budget_resource, ns);
  std::vector permissions{protects ? std::move(budgets).or_else("a drain does not wait for jobs")
                                   : std::move(budgets).situational()};
  if (ns.empty()) {
    permissions.push_back(allow({"list", "watch"}, k8s::node_resource)
                              .or_else("idle runners stay on a node that is cordoned"));
    permissions.push_back(allow({"list", "watch"}, k8s::namespace_resource).situational());
  }
  return permissions;
}

}  // namespace autoscaler::runners
