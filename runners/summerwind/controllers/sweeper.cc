#include "runners/summerwind/controllers/sweeper.h"

#include "k8s/codec.h"
#include "runners/lifecycle/linked.h"
#include "runners/summerwind/render/manifests.h"

namespace autoscaler::runners::summerwind {
namespace {

using json::Object;

}  // namespace

k8s::Writer::Written Sweeper::remove_linked(k8s::ObjectKey runner) {
  return runners::remove_linked(&parts_.client, &parts_.writer, std::move(runner));
}

k8s::Writer::Written Sweeper::mark_claims(RunnerSnapshot snapshot) {
  const k8s::ObjectName set = retains_claims(snapshot)
                                  ? parts_.inventory.pool_of(snapshot).value().key.name
                                  : k8s::ObjectName();
  for (const auto& claim : snapshot.claims) {
    if (needs_marking(*claim, snapshot)) {
      auto marked =
          co_await parts_.writer.patch(&parts_.inventory.claims, claim->key,
                                       claim_patch(*claim, set, snapshot.source->retention));
      if (!marked) {
        co_return marked;
      }
    }
  }
  co_return Ok{};
}

// The volume is marked first, since nothing shows whose it was once its claim is gone.
k8s::Writer::Written Sweeper::release_claims(k8s::ObjectKey runner, RunnerSnapshot snapshot) {
  for (const auto& claim : snapshot.claims) {
    if (claim->deleting || !claim->retained_for.empty()) {
      continue;
    }
    if (!claim->volume.empty()) {
      const Object labels{{label::volume_to_reuse, claim->holder.str()}};
      auto marked = co_await parts_.writer.patch(k8s::volume_resource, {.name = claim->volume},
                                                 Object{{"metadata", Object{{"labels", labels}}}});
      if (!marked && marked.error().forbidden()) {
        parts_.events.warning(
            parts_.tracker.note(runner).pool, Reason::volume_not_reused,
            "the service may not patch PersistentVolumes, so it cannot pass them on");
      } else if (!marked && !marked.error().not_found()) {
        co_return marked;
      }
    }
    // Only this version, in case it has been bound meanwhile.
    if (auto removed = co_await parts_.writer.remove(&parts_.inventory.claims, *claim,
                                                     {.only_this_version = true});
        !removed) {
      co_return removed;
    }
  }
  co_return Ok{};
}

}  // namespace autoscaler::runners::summerwind
