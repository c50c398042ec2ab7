#include "runners/summerwind/controllers/adopter.h"

#include "runners/summerwind/render/manifests.h"

namespace autoscaler::runners::summerwind {

k8s::Writer::Written Adopter::adopt_for(PoolId pool) {
  Inventory& objects = parts_.inventory;
  std::vector<k8s::ObjectRef> orphans;
  // Owners come before what they own.
  for (const Kind kind :
       {kinds::replica_set, kinds::runner, kinds::stateful_set, k8s::pod_resource.kind}) {
    for (const k8s::ObjectKey& key : objects.orphans_of(pool, kind)) {
      orphans.push_back({kind, key});
    }
  }
  if (orphans.empty() || !objects.find(pool)) {
    co_return Ok{};
  }
  // With --cascade=orphan, our watch may show the orphans before it shows the deletion.
  if (auto read = co_await objects.workloads(pool.kind).refresh(pool.key); !read) {
    co_return read;
  }
  k8s::ApiResult<> result = Ok{};
  for (const k8s::ObjectRef& orphan : orphans) {
    const WorkloadPtr workload = objects.find(pool);
    if (!workload || workload->deleting) {
      break;
    }
    if (auto adopted = co_await adopt(workload, orphan); !adopted) {
      result = std::move(adopted);
    }
  }
  co_return result;
}

k8s::Writer::Written Adopter::adopt(WorkloadPtr pool, k8s::ObjectRef orphan) {
  if (orphan.kind == kinds::runner) {
    co_return co_await adopt_runner(pool, orphan.key);
  }
  if (orphan.kind == k8s::pod_resource.kind) {
    co_return co_await adopt_pod(pool, orphan.key);
  }
  co_return co_await (orphan.kind == kinds::replica_set
                          ? adopt_set(pool, &parts_.inventory.workloads(orphan.kind), orphan.key)
                          : adopt_set(pool, &parts_.inventory.stateful_sets, orphan.key));
}

template <typename View>
k8s::Writer::Written Adopter::adopt_set(WorkloadPtr pool, k8s::Store<View>* store,
                                        k8s::ObjectKey key) {
  const auto set = store->find(key);
  if (!set || !set->lost_pool || set->deleting) {
    co_return Ok{};
  }
  co_return co_await parts_.writer.patch(
      store, key, adoption_patch(*set, pool->as_owner(pool->kind), std::nullopt));
}

// In a set of another template it would pass for current, so there it leaves.
k8s::Writer::Written Adopter::adopt_runner(WorkloadPtr pool, k8s::ObjectKey key) {
  const auto runner = parts_.inventory.runners.find(key);
  const WorkloadPtr set = runner ? set_for(pool, runner->hash_label) : nullptr;
  if (!set || !runner->lost_pool || runner->deleting) {
    co_return Ok{};
  }
  co_return co_await parts_.writer.patch(
      &parts_.inventory.runners, key,
      adoption_patch(*runner, set->as_owner(kinds::replica_set),
                     set->is_made_from(runner->hash_label)
                         ? std::nullopt
                         : std::optional(parts_.loop.timestamp())));
}

k8s::Writer::Written Adopter::adopt_pod(WorkloadPtr pool, k8s::ObjectKey key) {
  const auto pod = parts_.inventory.pods.find(key);
  const Timestamp now = parts_.loop.timestamp();
  if (!pod || !pod->lost_pool || pod->deleting) {
    co_return Ok{};
  }
  if (pool->kind == kinds::runner_set) {
    co_return co_await parts_.writer.patch(
        &parts_.inventory.pods, key, pod_adoption_patch(*pod, pool->as_owner(pool->kind), now));
  }
  // Its Runner adopts it. If that has gone, another sees it through any job, and out.
  const WorkloadPtr set = set_for(pool, pod->hash_label);
  if (!set || parts_.inventory.runners.find(key)) {
    co_return Ok{};
  }
  auto created = co_await parts_.writer.create(&parts_.inventory.runners, key,
                                               runner_manifest(key.name, *set, now, true));
  co_return created || created.error().already_exists ? Ok{} : std::move(created);
}

WorkloadPtr Adopter::set_for(const WorkloadPtr& pool, const Hash& hash) const {
  WorkloadPtr chosen;
  for (const WorkloadPtr& set : pool->kind == kinds::deployment
                                    ? parts_.inventory.replica_sets_of(*pool)
                                    : std::vector{pool}) {
    if (!set->deleting && (!chosen || set->is_made_from(hash))) {
      chosen = set;
    }
  }
  return chosen;
}

}  // namespace autoscaler::runners::summerwind
