#pragma once

#include <chrono>
#include <set>
#include <vector>

#include "common/http/url.h"
#include "k8s/namespace_set.h"

namespace autoscaler::runners::gitlab_runner {

struct Settings {
  bool allows_jobs_in(const k8s::Namespace& ns, const k8s::Namespace& of_pool) const {
    return ns == of_pool || (build_namespaces && build_namespaces->contains(ns));
  }

  // Beside a pool's own. Absent for none.
  std::optional<k8s::NamespaceSet> build_namespaces;
  std::vector<Url> allowed_hosts;  // Empty for any.
  std::optional<k8s::ObjectKey> operator_lease;
  std::chrono::seconds reload_time{};  // From a change of its Secret until a manager has loaded it.
};

}  // namespace autoscaler::runners::gitlab_runner
