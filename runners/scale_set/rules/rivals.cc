#include "runners/scale_set/rules/rivals.h"

#include <algorithm>

namespace autoscaler::runners::scale_set {

Rivals rivals_in(const RivalEvidence& evidence) {
  static const k8s::Namespace usual_home("arc-systems");
  const auto self = std::ranges::find_if(evidence.managers, [&](const ManagerPod& pod) {
    return pod.key.ns == evidence.own_namespace && pod.host == evidence.own_host && !pod.has_ended;
  });
  Rivals rivals;
  for (const ManagerPod& pod : evidence.managers) {
    const k8s::Namespace& home = pod.key.ns;
    // In ARC's chart our own pods look like its, and the election keeps them apart.
    const bool is_ours = self != evidence.managers.end() && home == self->key.ns &&
                         (pod.key == self->key || (evidence.elects && pod.image == self->image));
    if (pod.has_ended || is_ours) {
      continue;
    }
    if (home == evidence.own_namespace || home == usual_home) {
      rivals.emplace(pod.watches, pod.key);
      continue;
    }
    // Anyone can give a pod that label, so elsewhere it counts only where it is known to reach.
    const auto stop = [&](const k8s::Namespace& ns) {
      if (pod.watches.empty() || pod.watches == ns) {
        rivals.emplace(ns, pod.key);
      }
    };
    stop(home);
    for (const auto& [from, to] : evidence.reaches) {
      stop(from == home ? to : home);
    }
  }
  return rivals;
}

std::string obstacle_in(const Rivals& rivals, const k8s::Namespace& ns) {
  const auto rival = rivals.find(rivals.contains(ns) ? ns : k8s::Namespace());
  return rival == rivals.end()
             ? ""
             : fmt::format("another controller of scale sets runs in the pod {}; stop it",
                           rival->second.str());
}

}  // namespace autoscaler::runners::scale_set
