#include "runners/evryfs/controllers/tracker.h"

#include "common/log.h"
#include "runners/evryfs/rules/pod_plan.h"

namespace autoscaler::runners::evryfs {
namespace {

Member member_of(const Pod& pod, const Pool& pool, Standing standing) {
  using Stage = Member::Stage;
  if (standing.useless.empty() && pod.has_run_before) {
    standing.useless = "its runner has exited, and would start again among the files that it left";
  }
  const Stage unregistered = pod.started ? Stage::started : Stage::pending;
  return {.key = pod.key,
          .created = pod.created,
          .stage = standing.is_registered ? Stage::registered : unregistered,
          .runner_name = pod.runner_name,
          .is_current = pod.hash.value_or(pool.hash) == pool.hash,
          .is_leaving = pod.retired || pod.deleting,
          .has_stopped = pod.stopped,
          .lacks_room = pod.lacks_room,
          .standing = std::move(standing)};
}

}  // namespace

Tracker::Tracker(scaling::Manager& manager, Inventory& inventory, Lifecycle& lifecycle,
                 k8s::Gate& gate)
    : manager_(manager), inventory_(inventory), lifecycle_(lifecycle), gate_(gate) {
  inventory.pools.changed.subscribe(std::bind_front(&Tracker::on_pool_change, this));
  inventory.pods.changed.subscribe(std::bind_front(&Tracker::on_pod_change, this));
  inventory.pods_changed.subscribe([this](const k8s::ObjectKey& pool) { pool_changed.emit(pool); });
  lifecycle.changed.subscribe(std::bind_front(&Tracker::on_standing_change, this));
  manager.targets().load_changed.subscribe([this](const scaling::TargetRef& target) {
    if (target.kind == pool_resource.kind) {
      review_pods(target.key);
    }
  });
  gate.changed.subscribe([this] { ready_ = ready(); });
  gate.run_while_open([this] { return begin_term(); });
}

// A watch may not have brought what the last controller made, so every term starts from new lists.
Task<> Tracker::begin_term() {
  co_await manager_.ready().wait();
  co_await k8s::list_anew({&inventory_.pools, &inventory_.pods});
  notes_.clear();
  registered_.clear();
  ready_ = true;
  lifecycle_.begin_term();
  const std::vector<k8s::ObjectKey> pools = inventory_.pools.keys();
  std::ranges::for_each(pools, std::bind_front(&Tracker::on_pool_change, this));
  std::ranges::for_each(inventory_.pods.keys(), std::bind_front(&Tracker::on_pod_change, this));
  log::info("managing evryfs's pools", {{"pools", std::to_string(pools.size())}});
}

void Tracker::on_pool_change(const k8s::ObjectKey& key) {
  if (!ready_) {
    return;
  }
  lifecycle_.on_pool_change(pool_id(key));
  if (const PoolPtr pool = inventory_.pools.find(key); !pool) {
    notes_.erase(key);
  } else if (Note& known = note(*pool); std::exchange(known.hash, pool->hash) != pool->hash) {
    lifecycle_.judge().forgive(pool_id(key));
    known.has_made_room = false;
    known.refused_until = MonoTime::min();
  }
  spec_changed.emit(key);
  review_pods(key);
}

void Tracker::review_pods(const k8s::ObjectKey& pool) {
  std::ranges::for_each(std::set(inventory_.labelled_for(pool)),
                        std::bind_front(&Tracker::on_pod_change, this));
  pool_changed.emit(pool);
}

void Tracker::on_pod_change(const k8s::ObjectKey& key) {
  if (!ready_) {
    return;
  }
  if (!inventory_.pods.find(key)) {
    registered_.erase(key);
  }
  lifecycle_.observe(key);
  pod_changed.emit(key);
}

void Tracker::on_standing_change(const k8s::ObjectKey& key) {
  const PodPtr pod = inventory_.pods.find(key);
  const PoolPtr pool = pod ? inventory_.pool_of(*pod) : nullptr;
  pod_changed.emit(key);
  if (!pool) {
    return;
  }
  if (lifecycle_.standing(key).is_registered && registered_.insert(key).second &&
      pod->hash == pool->hash) {
    note(*pool).has_made_room = false;
  }
  pool_changed.emit(pool->key);
}

PoolSnapshot Tracker::snapshot(const PoolPtr& pool) const {
  const Note* known = find_note(pool->key);
  PoolSnapshot snapshot{.pool = pool,
                        .load = manager_.targets().load_on(pool_id(pool->key)),
                        .has_made_room = known != nullptr && known->has_made_room};
  for (const PodPtr& pod : inventory_.pods_of(*pool)) {
    if (!pod->stopped || is_ours(*pod, pool.get())) {
      snapshot.members.push_back(member_of(*pod, *pool, lifecycle_.standing(pod->key)));
    }
  }
  snapshot.is_refused_room = known != nullptr && known->lacks_room;
  return snapshot;
}

Note& Tracker::note(const Pool& pool) {
  Note& known = notes_[pool.key];
  if (known.uid != pool.uid) {
    known = {pool.uid, pool.hash};
  }
  return known;
}

const Note* Tracker::find_note(const k8s::ObjectKey& pool) const {
  const auto found = notes_.find(pool);
  return found != notes_.end() ? &found->second : nullptr;
}

}  // namespace autoscaler::runners::evryfs
