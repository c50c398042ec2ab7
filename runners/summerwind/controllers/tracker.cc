#include "runners/summerwind/controllers/tracker.h"

#include "common/log.h"

namespace autoscaler::runners::summerwind {
namespace {

using k8s::ObjectKey;

Member::Stage stage_of(const RunnerObjects& objects, const Standing& standing) {
  const Pod* pod = objects.pod.get();
  // Of a runner that names itself, no more can be known than that it has started.
  if (standing.is_registered || (pod != nullptr && pod->started && pod->runner_name.empty())) {
    return Member::Stage::registered;
  }
  if (pod != nullptr && pod->started) {
    return Member::Stage::started;
  }
  return pod != nullptr || objects.runner || objects.stateful_set ? Member::Stage::pending
                                                                  : Member::Stage::ordered;
}

bool is_made_from(const Hash& wanted, const RunnerObjects& objects, const Workload& parent) {
  // Until ARC's StatefulSet has been compared, it is left alone.
  if (const auto& set = objects.stateful_set) {
    return set->adopted_as.empty() || set->adopted_as == wanted;
  }
  return parent.kind == kinds::runner_set && objects.pod ? objects.pod->hash_label == wanted
                                                         : parent.is_made_from(wanted);
}

}  // namespace

Tracker::Tracker(Parts parts, Latch pools_ready, k8s::Gate& gate)
    : parts_(parts), pools_ready_(std::move(pools_ready)), gate_(gate) {
  parts.inventory.runner_changed.subscribe(std::bind_front(&Tracker::on_runner_change, this));
  parts.inventory.pool_changed.subscribe(std::bind_front(&Tracker::on_pool_change, this));
  parts.targets.load_changed.subscribe(std::bind_front(&Tracker::on_pool_change, this));
  parts.targets.changed.subscribe([this](const PoolId& pool) {
    if (const WorkloadPtr workload = parts_.inventory.find(pool); workload && workload->ceiling) {
      on_pool_change(pool);
    }
  });
  parts.lifecycle.changed.subscribe(std::bind_front(&Tracker::on_standing_change, this));
  parts.lifecycle.judge().used.subscribe([this](const PoolId& pool, int change) {
    int& used = pools_[pool].used;
    used = std::max(0, used + change);
    pool_changed.emit(pool);
  });
  gate.changed.subscribe([this] { ready_ = ready(); });
  gate.run_while_open([this] { return begin_term(); });
}

// A watch may not have brought what the last leader made, so every term starts from new lists.
Task<> Tracker::begin_term() {
  co_await pools_ready_.wait();
  co_await parts_.inventory.read();
  runners_.clear();
  pools_.clear();
  ready_ = true;
  parts_.lifecycle.begin_term();
  const std::set<ObjectKey> runners = parts_.inventory.all_runners();
  log::info("managing runners", {{"runners", std::to_string(runners.size())}});
  std::ranges::for_each(parts_.inventory.all_pools(),
                        std::bind_front(&Tracker::on_pool_change, this));
  std::ranges::for_each(runners, std::bind_front(&Tracker::on_runner_change, this));
}

void Tracker::on_pool_change(const PoolId& pool) {
  if (!ready_ ||
      (pool.kind != kinds::runner && std::ranges::count(workload_kinds, pool.kind) == 0)) {
    return;
  }
  // Someone's own Runner is a pool that no controller looks after.
  if (pool.kind == kinds::runner) {
    if (const auto runner = parts_.inventory.runners.find(pool.key); !runner) {
      forget(pool);
    } else if (std::exchange(pools_[pool].hash, runner->source.hash) != runner->source.hash) {
      start_afresh(pool);
    }
  }
  parts_.lifecycle.on_pool_change(pool);
  pool_changed.emit(pool);
}

// This runs before either controller can look, so no pool sees an exit that it has not been told
// the meaning of.
void Tracker::on_runner_change(const ObjectKey& key) {
  if (!ready_) {
    return;
  }
  const RunnerObjects objects = parts_.inventory.objects_of(key);
  RunnerNote& note = runners_[key];
  const bool was_ordered = note.ordered_for != nullptr;
  if (note.ordered_for && (objects.runner || objects.pod)) {
    note.ordered_for = nullptr;
    pools_[*note.pool].orders.erase(key);
  }
  if (const auto pool = parts_.inventory.pool_of(objects)) {
    note.pool = pool;
  }
  const k8s::Uid pod = objects.pod ? objects.pod->uid : k8s::Uid();
  if (std::exchange(note.pod, pod) != pod && note.pool) {
    note.has_registered = note.lacks_room = false;
    // Someone's own Runner outlasts its pods, and a dismissal was of the last.
    if (note.pool->kind == kinds::runner) {
      note.dismissal.clear();
    } else if (pod.empty()) {
      on_room_freed(*note.pool);
    }
  }
  if (note.pool) {
    on_member_change(*note.pool, was_ordered);
  }
  parts_.lifecycle.observe(key);
  runner_changed.emit(key);
}

void Tracker::on_standing_change(const ObjectKey& key) {
  const Standing& standing = parts_.lifecycle.standing(key);
  RunnerNote& note = runners_[key];
  runner_changed.emit(key);
  if (!note.pool) {
    return;
  }
  // Someone's own Runner has one pod at a time, so a stuck one must make way for its successor.
  if (note.dismissal.empty()) {
    note.dismissal = standing.is_stuck && note.pool->kind == kinds::runner
                         ? std::string(name_of(Ailment::stuck))
                         : standing.useless;
  }
  if (standing.is_registered && !std::exchange(note.has_registered, true)) {
    pools_[*note.pool].has_made_room = false;
  }
  on_member_change(*note.pool, false);
}

// A pool's step looks at all its runners, so their changes share one for longer as the pool grows.
// The cost of a change then stays the same. A new job does not wait for this.
void Tracker::on_member_change(const PoolId& pool, bool frees_an_order) {
  constexpr std::size_t small_pool = 20;
  const auto note = pools_.find(pool);
  const MonoTime now = parts_.loop.now();
  if (!frees_an_order && note != pools_.end() && note->second.size > small_pool) {
    if (const MonoTime due = note->second.last_step + Duration(note->second.size); now < due) {
      if (auto& timer = gathering_[pool]; !timer) {
        timer = parts_.loop.clock().call_at(due, [this, pool] {
          const auto fired = gathering_.extract(pool);
          on_pool_change(pool);
        });
      }
      return;
    }
  }
  on_pool_change(pool);
}

// Those that a quota has refused need not sit out their pause.
void Tracker::on_room_freed(const PoolId& pool) {
  const auto note = pools_.find(pool);
  const WorkloadPtr workload = parts_.inventory.find(pool);
  if (!workload || note == pools_.end() || note->second.refused_until <= parts_.loop.now()) {
    return;
  }
  const auto members = members_of(workload);
  if (std::ranges::any_of(members,
                          [this](const auto& each) { return runners_[each.first].lacks_room; })) {
    note->second.refused_until = MonoTime::min();
    note->second.refusals.reset();
    for (const auto& [key, parent] : members) {
      runner_changed.emit(key);
    }
  }
}

void Tracker::follow_jobs(const PoolId& pool) {
  const WorkloadPtr workload = parts_.inventory.find(pool);
  if (!workload) {
    return;
  }
  PoolNote& note = pools_[pool];
  note.first_seen = note.first_seen.value_or(parts_.loop.now());
  const WorkloadPtr before = std::exchange(note.observed, workload);
  const bool concerns_all = !before || before->protects != workload->protects ||
                            before->deleting != workload->deleting ||
                            before->source.hash != workload->source.hash;
  const auto load = parts_.targets.load_on(pool);
  const auto members = members_of(workload);
  note.size = members.size();
  note.last_step = parts_.loop.now();
  int busy = 0;
  for (const auto& [key, parent] : members) {
    const auto pod = parts_.inventory.pods.find(key);
    if (!pod) {
      continue;
    }
    std::optional<github::JobId> job;
    if (!load) {
      const auto running = parts_.targets.job_on(pool, pod->runner_name);
      job = running ? std::optional(running->id) : std::nullopt;
    } else if (load->running.contains(pod->runner_name)) {
      job = load->running.lower_bound(pod->runner_name)->second;
    }
    if (concerns_all || job != parts_.lifecycle.standing(key).job) {
      parts_.lifecycle.observe(key);
      runner_changed.emit(key);
    }
    busy += parts_.lifecycle.standing(key).is_busy ? 1 : 0;
  }
  if (!load) {
    parts_.targets.busy_counted.emit(pool, busy);
  }
}

void Tracker::order(const PoolId& pool, const ObjectKey& runner, WorkloadPtr parent) {
  pools_[pool].orders.insert(runner);
  runners_[runner] = {.pool = pool, .ordered_for = std::move(parent)};
  runner_changed.emit(runner);
}

void Tracker::dismiss(const ObjectKey& runner, std::string reason) {
  runners_[runner].dismissal = std::move(reason);
  runner_changed.emit(runner);
}

void Tracker::forget(const ObjectKey& runner) {
  const auto note = runners_.extract(runner);
  if (const auto pool = note ? note.mapped().pool : std::nullopt) {
    on_member_change(*pool, pools_[*pool].orders.erase(runner) > 0);
  }
}

void Tracker::forget(const PoolId& pool) {
  if (const auto note = pools_.extract(pool)) {
    for (const ObjectKey& runner : note.mapped().orders) {
      dismiss(runner, "its pool is gone");
    }
  }
}

void Tracker::start_afresh(const PoolId& pool) {
  PoolNote& note = pools_[pool];
  note = {.hash = note.hash,
          .orders = std::move(note.orders),
          .first_seen = note.first_seen,
          .observed = note.observed};
  parts_.lifecycle.judge().forgive(pool);
}

MonoTime Tracker::paused_until(const PoolId& pool) {
  return std::max(pools_[pool].refused_until, parts_.lifecycle.judge().paused_until(pool));
}

void Tracker::note_want_of_room(const ObjectKey& runner) {
  if (RunnerNote& note = runners_[runner]; !std::exchange(note.lacks_room, true) && note.pool) {
    pool_changed.emit(*note.pool);
  }
}

RunnerSnapshot Tracker::snapshot(const ObjectKey& runner) {
  RunnerSnapshot snapshot = parts_.source.read(runner);
  snapshot.standing = parts_.lifecycle.observe(runner);
  if (const auto note = runners_.find(runner); note != runners_.end()) {
    snapshot.is_ordered = note->second.ordered_for != nullptr;
    snapshot.is_dismissed = !note->second.dismissal.empty();
  }
  return snapshot;
}

std::optional<PoolSnapshot> Tracker::snapshot(const PoolId& pool) const {
  static const PoolNote none;
  const WorkloadPtr workload = parts_.inventory.find(pool);
  if (!workload) {
    return std::nullopt;
  }
  const auto found = pools_.find(pool);
  const PoolNote& note = found != pools_.end() ? found->second : none;
  const MonoTime now = parts_.loop.now();
  auto load = parts_.targets.load_on(pool);
  PoolSnapshot snapshot{.pool = workload,
                        .replica_sets = parts_.inventory.replica_sets_of(*workload)};
  snapshot.awaits_count = awaits_count(
      *workload, load, std::chrono::floor<Duration>(now - note.first_seen.value_or(now)));
  // The budgets vouch for the ceiling that another watch shows, and ours may differ for a moment.
  const auto target = pool.kind != kinds::replica_set ? parts_.targets.find(pool) : nullptr;
  snapshot.awaits_ceiling = parts_.targets.awaits_ceiling(pool) ||
                            (target && target->ceiling && target->ceiling != workload->ceiling);
  snapshot.demand = demand_on(*workload, std::move(load), parts_.loop.timestamp());
  snapshot.has_made_room = note.has_made_room;
  snapshot.held_back =
      note.answered == snapshot.demand.signal && now < note.hold_ends ? note.used : 0;
  // With no template to go to, there is no rollout.
  const WorkloadPtr successor = workload->source.fault.empty() ? workload : snapshot.parent();
  const Hash wanted =
      successor && pool.kind != kinds::replica_set ? successor->source.hash : Hash();
  for (const auto& [key, parent] : members_of(workload)) {
    snapshot.members.push_back(describe(key, *parent, wanted));
  }
  return snapshot;
}

std::vector<std::pair<ObjectKey, WorkloadPtr>> Tracker::members_of(const WorkloadPtr& pool) const {
  std::vector<std::pair<ObjectKey, WorkloadPtr>> members;
  for (const WorkloadPtr& set : pool->kind == kinds::deployment
                                    ? parts_.inventory.replica_sets_of(*pool)
                                    : std::vector{pool}) {
    for (ObjectKey& key : parts_.inventory.runners_of(*set)) {
      members.emplace_back(std::move(key), set);
    }
  }
  if (const auto note = pools_.find({pool->kind, pool->key}); note != pools_.end()) {
    for (const ObjectKey& key : note->second.orders) {
      members.emplace_back(key, runners_.at(key).ordered_for);
    }
  }
  return members;
}

Member Tracker::describe(const ObjectKey& key, const Workload& parent, const Hash& wanted) const {
  static const RunnerNote none;
  const auto found = runners_.find(key);
  const RunnerNote& note = found != runners_.end() ? found->second : none;
  const RunnerSnapshot runner{parts_.inventory.objects_of(key)};
  const Standing& standing = parts_.lifecycle.standing(key);
  Member member{.key = key,
                .parent = parent.uid,
                .stage = stage_of(runner, standing),
                .is_current = wanted.empty() || is_made_from(wanted, runner, parent),
                .is_leaving = runner.leaving_since() || !note.dismissal.empty(),
                .lacks_room = note.lacks_room,
                .standing = standing};
  if (const auto& pod = runner.pod) {
    member.created = pod->created;
    member.runner_name = pod->runner_name;
    member.has_stopped = pod->stopped;
    member.lacks_room = pod->lacks_room;
  }
  return member;
}

}  // namespace autoscaler::runners::summerwind
