#include "scaling/hra/webhook/runner_pods.h"

#include <algorithm>

#include "common/log.h"
#include "k8s/codec.h"
#include "k8s/resources.h"

namespace autoscaler::scaling::hra {
namespace {

// It leaves a delivery time to be stored.
constexpr Duration read_timeout = 3s;
constexpr std::size_t max_namespaces_read = 8;

}  // namespace

RunnerPods::RunnerPods(Loop& loop, k8s::Client& client, const Targets& targets, const Pools& pools,
                       k8s::NamespaceSet watched)
    : loop_(loop), client_(client), targets_(targets), pools_(pools), watched_(std::move(watched)) {
  // A selector cannot ask for either of two labels.
  for (const TargetKind& kind : targets.kinds()) {
    auto& store =
        stores_.emplace_back(loop, client,
                             k8s::WatchOptions{.resource = k8s::pod_resource,
                                               .namespaces = watched_,
                                               .optional = true,
                                               .label_selector = std::string(kind.pod_label),
                                               .metadata_only = true},
                             std::bind_front(&RunnerPods::decode, this));
    store.changed.subscribe([this](const k8s::ObjectKey& key) { on_change(key); });
  }
  loop.spawn(follow());
}

RunnerPods::Pod RunnerPods::decode(json::Value object) const {
  auto pod = k8s::with_metadata<Pod>(object);
  pod.target = targets_.target_of_pod(object);
  return pod;
}

// Each watch starts after the one before has worked, so a missing permission is reported once.
Task<> RunnerPods::follow() {
  co_await pools_.ready().wait();  // Readiness needs no pods, so they must not compete with it.
  for (auto& store : stores_) {
    store.start();
    co_await store.synced().wait();
    if (store.unavailable()) {
      co_await store.listed().wait();
    }
  }
}

bool RunnerPods::readable() const {
  return !stores_.front().unavailable();
}

void RunnerPods::on_change(const k8s::ObjectKey& key) {
  std::optional<TargetRef> now;
  for (const auto& store : stores_) {
    if (const auto pod = store.find(key)) {
      now = pod->target;
    }
  }
  std::optional<TargetRef> before;
  const auto [first, last] = by_name_.equal_range(key.name);
  const auto known =
      std::find_if(first, last, [&](const auto& item) { return item.second.key.ns == key.ns; });
  if (known != last) {
    before = by_name_.extract(known).mapped();
  }
  if (now) {
    by_name_.emplace(key.name, *now);
  }
  const PoolState* owner = before && before != now ? pools_.owner_of(*before) : nullptr;
  if (owner != nullptr) {
    pod_gone.emit(owner->hra->key);
  }
}

bool RunnerPods::has_pod(const TargetRef& target, const github::RunnerName& runner) const {
  const auto [first, last] = by_name_.equal_range(k8s::ObjectName(runner.str()));
  return std::any_of(first, last, [&](const auto& item) { return item.second == target; });
}

std::optional<k8s::ObjectKey> RunnerPods::cached_pool(const github::Job& job,
                                                      const github::RunnerName& runner) const {
  for (auto [it, last] = by_name_.equal_range(k8s::ObjectName(runner.str())); it != last; ++it) {
    if (const Sighting sighting = attribute(job, it->second);
        sighting.kind == Sighting::Kind::in_pool) {
      return sighting.pool;
    }
  }
  return std::nullopt;
}

Task<Sighting> RunnerPods::sight(github::Job job, github::RunnerName runner,
                                 std::set<k8s::Namespace> namespaces) {
  if (const auto pool = cached_pool(job, runner)) {
    co_return Sighting{Sighting::Kind::in_pool, *pool};
  }
  if (!readable() || runner.empty() || namespaces.empty()) {
    co_return Sighting();
  }
  Sighting best{.kind = Sighting::Kind::none};
  if (!k8s::is_valid_name(runner.str())) {
    co_return best;
  }
  std::vector<Pod> pods;
  const MonoTime deadline = loop_.now() + read_timeout;
  // With a namespace and a name, the server reads one key. Without the first it would read every
  // pod, so its cache has to do. A pod that has begun a job is older than that cache's lag.
  const bool spans_many = namespaces.size() > max_namespaces_read && watched_.is_all();
  if (spans_many) {
    namespaces = watched_.each();
  }
  for (const k8s::Namespace& ns : namespaces) {
    const auto listed = co_await client_.list(
        k8s::pod_resource.collection_path(ns),
        [&](json::Value pod) { pods.push_back(decode(pod)); },
        {.selectors = {.name = k8s::ObjectName(runner.str())},
         .metadata_only = true,
         .from_cache = spans_many,
         .timeout = std::max(std::chrono::ceil<Duration>(deadline - loop_.now()), 1ms)});
    if (!listed) {
      log::debug("cannot read a runner's pod",
                 {{"pod", runner.str()}, {"cause", listed.error().message}});
      co_return Sighting();
    }
  }
  for (const Pod& pod : pods) {
    best = std::ranges::max(best, attribute(job, pod.target), {}, &Sighting::kind);
  }
  co_return best;
}

Sighting RunnerPods::attribute(const github::Job& job,
                               const std::optional<TargetRef>& target) const {
  const PoolState* owner = target ? pools_.owner_of(*target) : nullptr;
  if (target && owner == nullptr) {
    return {.kind = Sighting::Kind::none};  // A runner that no HRA scales.
  }
  if (owner == nullptr || !owner->pool || !owner->pool->may_serve(job)) {
    return {.kind = Sighting::Kind::unattributed};
  }
  return {Sighting::Kind::in_pool, owner->hra->key};
}

}  // namespace autoscaler::scaling::hra
