#pragma once

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <vector>

#include "scaling/health/trouble.h"
#include "scaling/rules/pool_id.h"

namespace autoscaler::scaling {

// What one pool's pods show, and what became of those that it tried to make.
struct PoolCensus {
  struct Holdup {
    // Kubernetes names no fault: a large image takes minutes to pull.
    bool is_only_slow() const {
      return std::ranges::any_of(
          std::array{"ContainerCreating", "PodInitializing", "Pending"},
          [this](const char* sign) { return words.find(sign) != std::string::npos; });
    }

    k8s::ObjectKey pod;
    std::string words;  // Kubernetes' own.
    Timestamp since;
  };

  // Of each cause, the pod that has been held up longest stands for all. A slow one hides no other.
  void add(Cause cause, Holdup holdup) {
    if (const auto [kept, is_new] = holdups.try_emplace({cause, holdup.is_only_slow()}, holdup);
        holdup.since < kept->second.since) {
      kept->second = std::move(holdup);
    }
  }

  RunnerCounts runners;
  std::map<std::pair<Cause, bool>, Holdup> holdups;
  std::vector<Trouble> setbacks;  // Only whoever makes the pods knows these.
  std::uint64_t interrupted_jobs = 0;
};

struct Census {
  // Null if nothing is known of its pods.
  const PoolCensus* find(const PoolId& owner) const {
    static const PoolCensus none;
    if (const auto found = pools.find(owner); found != pools.end()) {
      return &found->second;
    }
    return kinds.contains(owner.kind) || namespaces.contains({owner.kind, owner.key.ns}) ? &none
                                                                                         : nullptr;
  }

  std::map<PoolId, PoolCensus> pools;  // By the topmost owner of the pods.
  // Where every pod has been counted: everywhere, or in one namespace.
  std::set<k8s::Kind> kinds;
  std::set<std::pair<k8s::Kind, k8s::Namespace>> namespaces;
};

}  // namespace autoscaler::scaling
