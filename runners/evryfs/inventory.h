#pragma once

#include "k8s/cache/index.h"
#include "k8s/cache/stores.h"
#include "runners/evryfs/views.h"

namespace autoscaler::runners::evryfs {

// The pools and their pods. Its arguments must outlive it.
class Inventory {
 public:
  Inventory(Loop& loop, k8s::Client& client, const k8s::NamespaceSet& namespaces);

  // Null if it belongs to none.
  PoolPtr pool_of(const Pod& pod) const;
  std::vector<PodPtr> pods_of(const Pool& pool) const;
  // Whatever their owners are.
  const std::set<k8s::ObjectKey>& labelled_for(const k8s::ObjectKey& pool) const {
    return pods_by_label_.of(pool);
  }

  // Emitted with the pool that a changed pod's label names, or named.
  Signal<k8s::ObjectKey> pods_changed;

  k8s::Store<Pool> pools;
  k8s::Store<Pod> pods;

 private:
  k8s::Index<k8s::ObjectKey> pods_by_label_;
};

}  // namespace autoscaler::runners::evryfs
