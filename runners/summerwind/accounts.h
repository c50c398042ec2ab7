#pragma once

// What it takes to give a runner an account and a role of its own.

#include <string_view>
#include <vector>

#include "k8s/permission.h"
#include "k8s/resources.h"

namespace autoscaler::runners::summerwind {

inline std::vector<k8s::Permission> account_permissions(const k8s::Namespace& ns) {
  return {k8s::allow({"create"}, k8s::account_resource, ns),
          k8s::allow({"create"}, k8s::role_resource, ns),
          k8s::allow({"create"}, k8s::binding_resource, ns)};
}

// The rest are only to pass on: Kubernetes lets nobody grant what they lack.
inline std::vector<k8s::Permission> kubernetes_mode_permissions(const k8s::Namespace& ns) {
  std::vector all = account_permissions(ns);
  all.insert(all.end(), {k8s::allow({"get", "create"}, k8s::pod_resource, ns).on("exec"),
                         k8s::allow({"get", "list", "watch"}, k8s::pod_resource, ns).on("log"),
                         k8s::allow({"get", "list", "create", "delete"}, k8s::job_resource, ns)});
  return all;
}

inline constexpr std::string_view account_advice =
    "set rbac.runnerAccounts=true in the chart, or give the template a serviceAccountName";

}  // namespace autoscaler::runners::summerwind
