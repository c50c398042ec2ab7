#include "runners/gitlab_runner/inventory.h"

#include "k8s/resources.h"
#include "runners/gitlab_runner/codec.h"
#include "runners/gitlab_runner/rules/jobs.h"

namespace autoscaler::runners::gitlab_runner {
namespace {

// Past its grace period by this much, a pod is on a node that does not answer.
constexpr std::chrono::seconds node_patience = 1min;

bool is_live(const Pod& pod, Timestamp now) {
  return !pod.has_ended && now < pod.deleted.value_or(now) + node_patience;
}

template <typename View>
void follow(k8s::Store<View>& store, k8s::Index<PoolId>& index, Signal<PoolId>& changed) {
  store.changed.subscribe([&store, &index, &changed](const k8s::ObjectKey& key) {
    const auto object = store.find(key);
    const std::optional<PoolId> now = object ? object->pool : std::nullopt;
    const std::optional<PoolId> before = index.put(key, now);
    if (const auto& pool = now ? now : before) {
      changed.emit(*pool);
    }
  });
}

}  // namespace

k8s::NamespaceSet job_namespaces(const k8s::NamespaceSet& watched, const Settings& settings) {
  std::set<k8s::Namespace> names = watched.each();
  names.merge(std::set(settings.build_namespaces.value_or(watched).each()));
  return names.contains({}) ? k8s::NamespaceSet() : k8s::NamespaceSet(names);
}

Inventory::Inventory(Loop& loop, k8s::Client& client, const k8s::NamespaceSet& watched,
                     const Settings& settings)
    : managers(
          loop, client,
          {.resource = k8s::pod_resource, .namespaces = watched, .label_selector = label::manager},
          decode_manager_pod),
      jobs(loop, client,
           {.resource = k8s::pod_resource,
            .namespaces = job_namespaces(watched, settings),
            .label_selector = label::entry},
           decode_job_pod),
      old_jobs(loop, client,
               {.resource = k8s::pod_resource,
                .namespaces = job_namespaces(watched, settings),
                .label_selector = fmt::format("{},!{}", label::old_job, label::entry)},
               decode_job_pod),
      bindings(loop, client,
               {.resource = k8s::binding_resource,
                .namespaces = job_namespaces(watched, settings),
                .label_selector = label::owner_uid},
               decode_binding),
      loop_(loop),
      singles_(loop, client, {single_kind.resource, watched},
               std::bind_front(decode_pool, &single_kind)),
      multis_(loop, client, {multi_kind.resource, watched},
              std::bind_front(decode_pool, &multi_kind)) {
  for (const PoolKind* each : pool_kinds) {
    const k8s::Kind kind = each->resource.kind;
    store(kind).changed.subscribe(
        [this, kind](const k8s::ObjectKey& key) { changed.emit({kind, key}); });
  }
  follow(managers, managers_by_pool_, changed);
  follow(bindings, bindings_by_pool_, changed);
  jobs.changed.subscribe(std::bind_front(&Inventory::on_job_change, this));
  old_jobs.changed.subscribe(std::bind_front(&Inventory::on_job_change, this));
}

PoolPtr Inventory::find(const PoolId& pool) const {
  return (pool.kind == single_kind.resource.kind ? singles_ : multis_).find(pool.key);
}

std::vector<PoolPtr> Inventory::pools() const {
  std::vector<PoolPtr> all;
  for (const k8s::Store<Pool>* each : {&singles_, &multis_}) {
    for (const k8s::ObjectKey& key : each->keys()) {
      all.push_back(each->find(key));
    }
  }
  std::ranges::sort(all, {},
                    [](const PoolPtr& pool) { return std::pair(pool->key, pool->id().kind); });
  return all;
}

std::vector<ManagerPod> Inventory::managers_of(const Pool& pool) const {
  std::vector<ManagerPod> pods;
  for (const k8s::ObjectKey& key : managers_by_pool_.of(pool.id())) {
    if (const auto pod = managers.find(key); pod && is_live(*pod, loop_.timestamp())) {
      pods.push_back(*pod);
    }
  }
  return pods;
}

// Any namespace can bind the pool's account, but cannot know its uid.
std::vector<Binding> Inventory::bindings_of(const Pool& pool) const {
  std::vector<Binding> found;
  for (const k8s::ObjectKey& key : bindings_by_pool_.of(pool.id())) {
    if (const auto binding = bindings.find(key); binding && binding->pool_uid == pool.uid) {
      found.push_back(*binding);
    }
  }
  return found;
}

std::vector<JobPod> Inventory::jobs_of(const Pool& pool) const {
  std::set<k8s::Namespace> namespaces{pool.key.ns};
  for (const Binding& binding : bindings_of(pool)) {
    namespaces.insert(binding.key.ns);
  }
  std::vector<JobPod> pods;
  for (const k8s::Namespace& ns : namespaces) {
    for (const k8s::ObjectKey& key : jobs_by_namespace_.of(ns)) {
      if (const auto pod = find_job(key);
          pod && is_live(*pod, loop_.timestamp()) && is_job_of(pool, *pod)) {
        pods.push_back(*pod);
      }
    }
  }
  return pods;
}

bool Inventory::may_have_jobs_in(const k8s::Namespace& ns) const {
  return !jobs.synced().is_set() || !old_jobs.synced().is_set() ||
         std::ranges::any_of(jobs_by_namespace_.of(ns), [this](const k8s::ObjectKey& key) {
           const auto pod = find_job(key);
           return pod && is_live(*pod, loop_.timestamp());
         });
}

bool Inventory::is_job_of(const Pool& pool, const JobPod& pod) const {
  const auto users = token_users_.find(pod.mark);
  return users != token_users_.end() ? users->second.contains(pool.id())
                                     : looks_like_its_job(pool, pod);
}

void Inventory::note_tokens(const PoolId& pool, const Records& records) {
  const auto add = [&](const Secret& token) {
    if (const TokenMark mark = mark_of(token); !mark.empty()) {
      token_users_[mark].insert(pool);
    }
  };
  for (const auto& [entry, token] : records.own_tokens) {
    add(token);
  }
  for (const auto& [entry, runner] : records.runners) {
    add(runner.token);
  }
  for (const Retired& each : records.retired) {
    add(each.runner.token);
  }
}

void Inventory::forget(const PoolId& pool) {
  for (auto& [mark, users] : token_users_) {
    users.erase(pool);
  }
  std::erase_if(token_users_, [](const auto& each) { return each.second.empty(); });
}

std::shared_ptr<const JobPod> Inventory::find_job(const k8s::ObjectKey& key) const {
  const auto pod = jobs.find(key);
  return pod ? pod : old_jobs.find(key);
}

void Inventory::on_job_change(const k8s::ObjectKey& key) {
  const auto pod = find_job(key);
  const bool is_job = pod && pod->is_job;
  if (jobs_by_namespace_.put(key, is_job ? std::optional(key.ns) : std::nullopt) || is_job) {
    jobs_changed.emit(key.ns);
  }
}

}  // namespace autoscaler::runners::gitlab_runner
