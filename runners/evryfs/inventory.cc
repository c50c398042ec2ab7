#include "runners/evryfs/inventory.h"

#include "k8s/resources.h"
#include "runners/evryfs/codec.h"
#include "runners/evryfs/rules/pod_plan.h"

namespace autoscaler::runners::evryfs {

Inventory::Inventory(Loop& loop, k8s::Client& client, const k8s::NamespaceSet& namespaces)
    : pools(loop, client, {pool_resource, namespaces}, decode_pool),
      pods(loop, client,
           {.resource = k8s::pod_resource, .namespaces = namespaces, .label_selector = pool_label},
           decode_pod) {
  pods.changed.subscribe([this](const k8s::ObjectKey& key) {
    const PodPtr pod = pods.find(key);
    if (const auto before =
            pods_by_label_.put(key, pod ? std::optional(pod->pool) : std::nullopt)) {
      pods_changed.emit(*before);
    }
    if (pod) {
      pods_changed.emit(pod->pool);
    }
  });
}

PoolPtr Inventory::pool_of(const Pod& pod) const {
  PoolPtr pool = pools.find(pod.pool);
  return pool && belongs_to(pod, *pool) ? pool : nullptr;
}

std::vector<PodPtr> Inventory::pods_of(const Pool& pool) const {
  std::vector<PodPtr> all;
  for (const k8s::ObjectKey& key : pods_by_label_.of(pool.key)) {
    if (PodPtr pod = pods.find(key); pod && belongs_to(*pod, pool)) {
      all.push_back(std::move(pod));
    }
  }
  return all;
}

}  // namespace autoscaler::runners::evryfs
