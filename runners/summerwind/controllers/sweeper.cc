#include "runners/summerwind/controllers/sweeper.h"

#include "k8s/codec.h"
#include "runners/summerwind/render/manifests.h"

namespace autoscaler::runners::summerwind {
namespace {

using json::Object;

constexpr std::size_t max_concurrent_writes = 4;
constexpr std::size_t max_label_length = 63;
constexpr Duration unready_interval = 2s;

}  // namespace

Sweeper::Sweeper(Parts parts, k8s::Gate& gate)
    : parts_(parts),
      volumes_(parts.loop, {"make a volume available", max_concurrent_writes, "volume"},
               std::bind_front(&Sweeper::recycle, this)) {
  volumes_.watches(parts.inventory.volumes.changed).gated_by(gate).requeues_each_term([this] {
    return parts_.inventory.volumes.keys();
  });
}

k8s::Writer::Written Sweeper::remove_linked(k8s::ObjectKey runner) {
  if (runner.name.str().size() > max_label_length) {
    co_return Ok{};
  }
  for (const k8s::Resource& resource : {k8s::pod_resource, k8s::secret_resource}) {
    std::vector<k8s::Object> linked;
    const auto listed = co_await parts_.client.list(
        resource.collection_path(runner.ns),
        [&](json::Value object) { k8s::decode_metadata(object, linked.emplace_back()); },
        {.selectors = {fmt::format("{}={}", label::linked_to, runner.name.str())},
         .metadata_only = true,
         .from_cache = true});
    if (!listed) {
      co_return listed.error();
    }
    for (const k8s::Object& object : linked) {
      if (auto removed = co_await parts_.writer.remove(resource, object); !removed) {
        co_return removed;
      }
    }
  }
  co_return Ok{};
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
            "the service may not patch PersistentVolumes, so it cannot free them");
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

Task<k8s::StepResult> Sweeper::recycle(k8s::ObjectKey key) {
  const auto volume = parts_.inventory.volumes.find(key);
  // Under any other policy its data is to be destroyed, and must not reach another runner.
  if (!volume || !volume->released || !volume->retained) {
    co_return k8s::Done{};
  }
  if (!parts_.tracker.ready()) {
    co_return k8s::Later{unready_interval};
  }
  const Object metadata{{"resourceVersion", volume->version.str()},
                        {"labels", Object{{label::volume_to_reuse, json::Text()}}}};
  const auto freed = co_await parts_.writer.patch(
      k8s::volume_resource, key,
      Object{{"metadata", metadata}, {"spec", Object{{"claimRef", json::Text()}}}});
  co_return k8s::result_of(freed);
}

}  // namespace autoscaler::runners::summerwind
