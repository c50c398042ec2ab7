#pragma once

#include <functional>
#include <list>
#include <map>
#include <set>

#include "scaling/hra/pools.h"
#include "scaling/hra/rules/routing/placement.h"

namespace autoscaler::scaling::hra {

// Finds the pool whose pod has a runner's name. It follows only the metadata of runner pods, and
// does without if it may not. Its arguments must outlive it.
class RunnerPods {
 public:
  RunnerPods(Loop& loop, k8s::Client& client, const Targets& targets, const Pools& pools,
             k8s::NamespaceSet watched);

  // False while we are known to lack the permission.
  bool readable() const;

  // Whether the watches have their first lists, so that a pod missing from them is worth a read.
  bool listed() const { return stores_.back().synced().is_set() && !stores_.back().unavailable(); }

  // Emitted with the pool of each pod that goes.
  Signal<k8s::ObjectKey> pod_gone;

  // These two go by the watch alone, which can show that a pod exists but not that none does.
  bool has_pod(const TargetRef& target, const github::RunnerName& runner) const;
  std::optional<k8s::ObjectKey> cached_pool(const github::Job& job,
                                            const github::RunnerName& runner) const;

  // From the watch, else from a live read of those namespaces.
  Task<Sighting> sight(github::Job job, github::RunnerName runner,
                       std::set<k8s::Namespace> namespaces);

 private:
  struct Pod : k8s::Object {
    std::optional<TargetRef> target;
  };

  Pod decode(json::Value object) const;
  Task<> follow();
  void on_change(const k8s::ObjectKey& key);
  Sighting attribute(const github::Job& job, const std::optional<TargetRef>& target) const;

  Loop& loop_;
  k8s::Client& client_;
  const Targets& targets_;
  const Pools& pools_;
  k8s::NamespaceSet watched_;
  std::list<k8s::Store<Pod>> stores_;
  std::multimap<k8s::ObjectName, TargetRef> by_name_;  // Of the pods that have each name.
};

}  // namespace autoscaler::scaling::hra
