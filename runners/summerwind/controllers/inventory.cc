#include "runners/summerwind/controllers/inventory.h"

#include "runners/summerwind/codec.h"

namespace autoscaler::runners::summerwind {
namespace {

using k8s::ObjectKey;

// Otherwise any namespace could have the service's credentials register a runner in any scope.
template <typename View>
View confined(View view, const scaling::Settings& settings) {
  if (Template& source = view.source; source.fault.empty()) {
    source.fault = settings.tenancy.refusal(view.key.ns, source.registration->scope, source.group);
  }
  return view;
}

k8s::WatchOptions labelled(k8s::Resource resource, const k8s::NamespaceSet& namespaces,
                           const char* label) {
  return {.resource = resource, .namespaces = namespaces, .label_selector = label};
}

std::optional<k8s::Uid> owner_of(const std::shared_ptr<const Owned>& object, Kind kind) {
  return object && object->owner && object->owner->kind == kind ? std::optional(object->owner->uid)
                                                                : std::nullopt;
}

// What a RunnerSet would own of them.
std::shared_ptr<const Owned> topmost_child(const RunnerObjects& objects) {
  return objects.stateful_set ? std::shared_ptr<const Owned>(objects.stateful_set) : objects.pod;
}

}  // namespace

Inventory::Inventory(Loop& loop, k8s::Client& client, const scaling::Settings& settings)
    : runners(
          loop, client, {runner_resource, settings.namespaces},
          [&settings](json::Value object) { return confined(decode_runner(object), settings); }),
      stateful_sets(loop, client,
                    labelled(k8s::stateful_set_resource, settings.namespaces, label::template_hash),
                    decode_stateful_set),
      pods(loop, client, labelled(k8s::pod_resource, settings.namespaces, label::runner),
           decode_pod),
      secrets(loop, client,
              {.resource = k8s::secret_resource,
               .namespaces = settings.namespaces,
               .label_selector = label::token,
               .metadata_only = true},
              decode_token_secret),
      claims(loop, client, labelled(k8s::claim_resource, settings.namespaces, label::claim_holder),
             decode_volume_claim),
      volumes(loop, client,
              {.resource = k8s::volume_resource,
               .optional = true,
               .label_selector = label::volume_to_reuse},
              decode_volume) {
  for (const Kind kind : workload_kinds) {
    const k8s::WatchOptions options{resource_of(kind), settings.namespaces,
                                    kind == kinds::runner_set};
    const auto decode = [&settings, kind](json::Value object) {
      return confined(decode_workload(object, kind, settings.common_labels), settings);
    };
    stores_.push_back(&workloads_.try_emplace(kind, loop, client, options, decode).first->second);
  }
  follow_stores();
}

Task<> Inventory::read() {
  for (k8s::ObjectStore* store : stores_) {
    store->start();
  }
  for (const k8s::ObjectStore* store : stores_) {
    co_await store->synced().wait();
  }
}

void Inventory::follow_stores() {
  workloads(kinds::deployment).changed.subscribe([this](const ObjectKey& key) {
    pool_changed.emit({kinds::deployment, key});
    if (!find({kinds::deployment, key})) {
      for (const auto& sets : {sets_by_deployment_.of(key),
                               orphans_of({kinds::deployment, key}, kinds::replica_set)}) {
        for (const ObjectKey& set : sets) {
          pool_changed.emit({kinds::replica_set, set});
        }
      }
    }
  });
  workloads(kinds::replica_set)
      .changed.subscribe(std::bind_front(&Inventory::on_replica_set_change, this));
  workloads(kinds::runner_set).changed.subscribe([this](const ObjectKey& key) {
    pool_changed.emit({kinds::runner_set, key});
  });
  runners.changed.subscribe([this](const ObjectKey& key) {
    runners_by_owner_.put(key, owner_of(runners.find(key), kinds::replica_set));
    note_loss(runners, key, runners.find(key).get());
    note_loss(pods, key, pods.find(key).get());  // It may have had this one to adopt it.
    runner_changed.emit(key);
  });
  stateful_sets.changed.subscribe([this](const ObjectKey& key) {
    stateful_sets_by_owner_.put(key, owner_of(stateful_sets.find(key), kinds::runner_set));
    note_loss(stateful_sets, key, stateful_sets.find(key).get());
    runner_changed.emit(suffixed(key, ordinal_suffix));
  });
  pods.changed.subscribe([this](const ObjectKey& key) {
    pods_by_owner_.put(key, owner_of(pods.find(key), kinds::runner_set));
    note_loss(pods, key, pods.find(key).get());
    runner_changed.emit(key);
  });
  secrets.changed.subscribe(
      [this](const ObjectKey& key) { runner_changed.emit(without_suffix(key, secret_suffix)); });
  claims.changed.subscribe(std::bind_front(&Inventory::on_claim_change, this));
}

void Inventory::on_replica_set_change(const ObjectKey& key) {
  const WorkloadPtr set = workloads(kinds::replica_set).find(key);
  const auto deployment = owner_of(set, kinds::deployment)
                              ? std::optional(ObjectKey{key.ns, set->owner->name})
                              : std::nullopt;
  const bool changes_pool = sets_by_deployment_.put(key, deployment) != deployment;
  note_loss(workloads(kinds::replica_set), key, set.get());
  pool_changed.emit({kinds::replica_set, key});
  if (set && changes_pool) {
    for (const ObjectKey& runner : runners_of(*set)) {
      runner_changed.emit(runner);
    }
  }
}

void Inventory::note_loss(const k8s::ObjectStore& store, const ObjectKey& key,
                          const Adoptable* object) {
  const auto pool = object != nullptr ? object->lost_pool : std::nullopt;
  orphans_[store.resource().kind].put(key, pool);
  if (pool) {
    pool_changed.emit(*pool);
  }
}

std::set<ObjectKey> Inventory::orphans_of(const PoolId& pool, Kind kind) const {
  const auto index = orphans_.find(kind);
  return index != orphans_.end() ? index->second.of(pool) : std::set<ObjectKey>();
}

void Inventory::on_claim_change(const ObjectKey& key) {
  const auto claim = claims.find(key);
  const auto runner =
      claim ? std::optional(suffixed({key.ns, claim->holder}, ordinal_suffix)) : std::nullopt;
  retained_claims_by_set_.put(key, claim && !claim->retained_for.empty()
                                       ? std::optional(ObjectKey{key.ns, claim->retained_for})
                                       : std::nullopt);
  for (const auto& each : {claims_by_runner_.put(key, runner), runner}) {
    if (each) {
      runner_changed.emit(*each);
    }
  }
}

std::vector<PoolId> Inventory::all_pools() const {
  std::vector<PoolId> pools;
  for (const auto& [kind, store] : workloads_) {
    for (ObjectKey& key : store.keys()) {
      pools.push_back({kind, std::move(key)});
    }
  }
  std::erase_if(pools, [this](const PoolId& pool) { return !find(pool); });
  return pools;
}

std::set<ObjectKey> Inventory::all_runners() const {
  std::set<ObjectKey> all;
  for (const auto& keys : {runners.keys(), pods.keys()}) {
    all.insert(keys.begin(), keys.end());
  }
  for (const ObjectKey& key : stateful_sets.keys()) {
    all.insert(suffixed(key, ordinal_suffix));
  }
  for (const ObjectKey& key : secrets.keys()) {
    all.insert(without_suffix(key, secret_suffix));
  }
  for (const ObjectKey& key : claims.keys()) {
    all.insert(suffixed({key.ns, claims.find(key)->holder}, ordinal_suffix));
  }
  return all;
}

WorkloadPtr Inventory::find(const PoolId& pool) const {
  const auto store = workloads_.find(pool.kind);
  WorkloadPtr found = store != workloads_.end() ? store->second.find(pool.key) : nullptr;
  // A set whose RunnerDeployment is gone has only its own deletion to see through.
  if (pool.kind == kinds::replica_set && owner_of(found, kinds::deployment) &&
      (!found->deleting || root_of(pool.key) != pool)) {
    return nullptr;
  }
  // Nor is one that is about to be adopted a pool of its own.
  if (found && found->lost_pool) {
    const WorkloadPtr adopter = find(*found->lost_pool);
    return adopter && !adopter->deleting && !found->deleting ? nullptr : found;
  }
  return found;
}

PoolId Inventory::root_of(const ObjectKey& replica_set) const {
  const WorkloadPtr set = workloads_.at(kinds::replica_set).find(replica_set);
  const WorkloadPtr deployment =
      set && set->owner ? workloads_.at(kinds::deployment).find({set->key.ns, set->owner->name})
                        : nullptr;
  return deployment && set->is_owned_by(*deployment) ? PoolId{kinds::deployment, deployment->key}
                                                     : PoolId{kinds::replica_set, replica_set};
}

std::vector<WorkloadPtr> Inventory::replica_sets_of(const Workload& deployment) const {
  std::vector<WorkloadPtr> sets;
  for (const ObjectKey& key : sets_by_deployment_.of(deployment.key)) {
    if (WorkloadPtr set = workloads_.at(kinds::replica_set).find(key);
        set->is_owned_by(deployment)) {
      sets.push_back(std::move(set));
    }
  }
  return sets;
}

std::vector<ObjectKey> Inventory::runners_of(const Workload& set) const {
  std::vector<ObjectKey> keys;
  for (const auto* index : {&runners_by_owner_, &pods_by_owner_}) {
    std::ranges::copy(index->of(set.uid), std::back_inserter(keys));
  }
  for (const ObjectKey& key : stateful_sets_by_owner_.of(set.uid)) {
    keys.push_back(suffixed(key, ordinal_suffix));
  }
  // An owner reference cannot reach into another namespace.
  std::erase_if(keys, [&](const ObjectKey& key) { return key.ns != set.key.ns; });
  return keys;
}

std::set<ObjectKey> Inventory::claim_holders_of(const Workload& set) const {
  std::set<ObjectKey> holders;
  if (set.kind == kinds::runner_set) {
    for (const ObjectKey& key : retained_claims_by_set_.of(set.key)) {
      holders.insert(suffixed({key.ns, claims.find(key)->holder}, ordinal_suffix));
    }
  }
  return holders;
}

RunnerObjects Inventory::objects_of(const ObjectKey& runner) const {
  RunnerObjects objects{.runner = runners.find(runner),
                        .pod = pods.find(runner),
                        .secret = secrets.find(suffixed(runner, secret_suffix))};
  if (const ObjectKey holder = without_suffix(runner, ordinal_suffix); holder != runner) {
    if (auto set = stateful_sets.find(holder); owner_of(set, kinds::runner_set)) {
      objects.stateful_set = std::move(set);
    }
  }
  for (const ObjectKey& key : claims_by_runner_.of(runner)) {
    objects.claims.push_back(claims.find(key));
  }
  // A Runner waits for a namesake's pod to go, but its deletion does not.
  if (objects.runner && objects.pod && !objects.pod->is_owned_by(*objects.runner)) {
    if (objects.pod->lost_its_runner && !objects.pod->deleting && !objects.runner->deleting) {
      objects.adopter = objects.runner;
    }
    objects.runner->deleting ? objects.pod.reset() : objects.runner.reset();
  }
  return objects;
}

std::optional<PoolId> Inventory::pool_of(const RunnerObjects& objects) const {
  if (const auto& runner = objects.runner) {
    if (runner->lost_pool) {
      return std::nullopt;
    }
    return runner->is_pooled() ? root_of({runner->key.ns, runner->owner->name})
                               : PoolId{kinds::runner, runner->key};
  }
  const auto child = topmost_child(objects);
  return owner_of(child, kinds::runner_set)
             ? std::optional(PoolId{kinds::runner_set, {child->key.ns, child->owner->name}})
             : std::nullopt;
}

std::shared_ptr<const Template> Inventory::source_of(const RunnerObjects& objects) const {
  if (objects.runner) {
    return {objects.runner, &objects.runner->source};
  }
  const auto pool = pool_of(objects);
  const WorkloadPtr set = pool ? find(*pool) : nullptr;
  return set && topmost_child(objects)->is_owned_by(*set)
             ? std::shared_ptr<const Template>(set, &set->source)
             : nullptr;
}

}  // namespace autoscaler::runners::summerwind
