// Where ARC's controller is at work. It holds no Lease by default, so its pods are the evidence.
#pragma once

#include <set>

#include "runners/scale_set/views.h"

namespace autoscaler::runners::scale_set {

struct RivalEvidence {
  std::vector<ManagerPod> managers;
  // The namespace of each listener, and that of the revision that it names, if that exists.
  std::set<std::pair<k8s::Namespace, k8s::Namespace>> reaches;

  k8s::Namespace own_namespace;
  std::string own_host;
  bool elects = false;
};

// By the namespace that each works on. The empty one stands for all.
using Rivals = std::map<k8s::Namespace, k8s::ObjectKey>;

Rivals rivals_in(const RivalEvidence& evidence);

// Why the sets of `ns` are left alone, or "".
std::string obstacle_in(const Rivals& rivals, const k8s::Namespace& ns);

}  // namespace autoscaler::runners::scale_set
