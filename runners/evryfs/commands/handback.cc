#include "runners/lifecycle/handback.h"

#include "k8s/patches.h"
#include "k8s/resources.h"
#include "runners/evryfs/codec.h"
#include "runners/evryfs/commands/commands.h"
#include "runners/lifecycle/names.h"

namespace autoscaler::runners::evryfs {

void hand_back_pools(Readers& readers, scaling::Handback& handback) {
  scaling::Manager& manager = readers.manager;
  Inventory& inventory = readers.inventory;
  auto& done = handback.runners;
  if (const auto listed = k8s::list_now(manager.loop(), {&inventory.pods}); !listed) {
    done.push_back({"evryfs's pods", listed.error().message});
    return;
  }
  const Edit let_go = [&](json::Value object) -> std::optional<Change> {
    const Pool pool = decode_pool(object);
    if (!pool.has_finalizer(mark::drain_finalizer)) {
      return std::nullopt;
    }
    // Our finalizer is all that keeps the garbage collector from its jobs, and the operator would
    // never release its pods.
    if (pool.deleting && !inventory.pods_of(pool).empty()) {
      return Change{.advice = "being deleted; let the service finish that first"};
    }
    return Change{remove_finalizers(pool, {mark::drain_finalizer})};
  };
  edit_all(manager, pool_resource, "", let_go, done);

  // The operator stops scaling a pool that has more pods than runners.
  const Edit clear_away = [&](json::Value object) {
    const Pod pod = decode_pod(object);
    const bool is_over = pod.stopped || (pod.marks.unregistered && pod.marks.id);
    return pod.hash && !pod.deleting && !pod.is_evicted && is_over
               ? std::optional(Change{.removal = true})
               : std::nullopt;
  };
  edit_all(manager, k8s::pod_resource, pool_label, clear_away, done);
  remove_protection(manager, pool_label, done);
}

}  // namespace autoscaler::runners::evryfs
