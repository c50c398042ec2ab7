#include "runners/summerwind/controllers/tracker.h"

#include "common/log.h"
#include "runners/summerwind/rules/failures.h"

namespace autoscaler::runners::summerwind {
namespace {

using k8s::ObjectKey;

Member::Stage stage_of(const RunnerObjects& objects, const PodNote& note) {
  const Pod* pod = objects.pod.get();
  if (pod == nullptr || !pod->started) {
    return pod != nullptr || objects.runner || objects.stateful_set ? Member::Stage::pending
                                                                    : Member::Stage::ordered;
  }
  // Of a runner that names itself, no more can be known.
  return pod->id || note.had_job || pod->runner_name.empty() ? Member::Stage::registered
                                                             : Member::Stage::started;
}

Hash hash_of(const RunnerObjects& objects, const Workload& parent) {
  if (objects.stateful_set) {
    // Until it has been compared, it is left alone.
    return objects.stateful_set->adopted_as.empty() ? parent.source.hash
                                                    : objects.stateful_set->adopted_as;
  }
  return parent.kind == kinds::runner_set && objects.pod ? objects.pod->hash_label
                                                         : parent.source.hash;
}

}  // namespace

Tracker::Tracker(Loop& loop, Inventory& inventory, scaling::Targets& targets, Latch pools_ready,
                 k8s::Gate& gate, const RunnerLists& runner_lists, EventRecorder& events)
    : loop_(loop),
      inventory_(inventory),
      driver_(targets),
      pools_ready_(std::move(pools_ready)),
      gate_(gate),
      runner_lists_(runner_lists),
      events_(events) {
  inventory.runner_changed.subscribe(std::bind_front(&Tracker::on_runner_change, this));
  inventory.pool_changed.subscribe(std::bind_front(&Tracker::on_pool_change, this));
  targets.load_changed.subscribe(std::bind_front(&Tracker::on_pool_change, this));
  gate.changed.subscribe([this] { ready_ = ready(); });
  gate.run_while_open([this] { return begin_term(); });
}

// A watch may not have brought what the last leader made, so every term starts from new lists.
Task<> Tracker::begin_term() {
  co_await pools_ready_.wait();
  co_await inventory_.read();
  runners_.clear();
  pools_.clear();
  ready_ = true;
  const std::set<ObjectKey> runners = inventory_.all_runners();
  log::info("managing runners", {{"runners", std::to_string(runners.size())}});
  std::ranges::for_each(runners, std::bind_front(&Tracker::on_runner_change, this));
  std::ranges::for_each(inventory_.all_pools(), std::bind_front(&Tracker::on_pool_change, this));
}

void Tracker::on_pool_change(const PoolId& pool) {
  if (!ready_) {
    return;
  }
  // Someone's own Runner is a pool that no controller looks after.
  if (pool.kind == kinds::runner && !inventory_.runners.find(pool.key)) {
    forget(pool);
  }
  pool_changed.emit(pool);
}

// This runs before either controller can look, so no pool sees an exit that it has not been told
// the meaning of.
void Tracker::on_runner_change(const ObjectKey& key) {
  if (!ready_) {
    return;
  }
  const RunnerObjects objects = inventory_.objects_of(key);
  RunnerNote& note = runners_[key];
  if (note.ordered_for && (objects.runner || objects.pod)) {
    note.ordered_for = nullptr;
    pools_[*note.pool].orders.erase(key);
  }
  if (const auto pool = inventory_.pool_of(objects)) {
    note.pool = pool;
  }
  if (objects.pod) {
    follow_pod(*objects.pod, note);
  }
  runner_changed.emit(key);
  if (note.pool) {
    on_pool_change(*note.pool);
  }
}

void Tracker::follow_pod(const Pod& pod, RunnerNote& note) {
  if (note.pod.uid != pod.uid) {
    note.pod = {.uid = pod.uid};
    // Someone's own Runner outlasts its pods, and a dismissal was of the last.
    if (note.pool && note.pool->kind == kinds::runner) {
      note.dismissal.clear();
    }
  }
  if (!note.pool) {
    return;
  }
  note.pod.had_job = note.pod.had_job || (pod.stopped && has_job(note.pool, pod));
  if ((pod.id || note.pod.had_job) && !std::exchange(note.pod.has_registered, true)) {
    if (PoolNote& pool = pools_[*note.pool]; note.generation >= pool.failed_generations) {
      pool.failed_generations = 0;
    }
  }
  if (pod.stopped && !std::exchange(note.pod.has_ended, true)) {
    on_pod_ended(pod, note);
  }
}

void Tracker::on_pod_ended(const Pod& pod, RunnerNote& note) {
  PoolNote& pool = pools_[*note.pool];
  const auto seen = pod.registration && !pod.runner_name.empty()
                        ? runner_lists_.sight(*pod.registration, pod.runner_name)
                        : std::nullopt;
  const Ending ending = ending_of(pod, note.pod.had_job, seen && seen->at >= pod.started);
  note.pod.unregistered_itself = pod.ephemeral && pod.ran_for && note.pod.had_job;
  if (ending == Ending::expected || ending == Ending::used) {
    pool.used += pod.ephemeral && ending == Ending::used ? 1 : 0;
    return;
  }
  if (ending != Ending::crashed && note.generation >= pool.failed_generations) {
    pool.failed_generations = note.generation + 1;
    pool.paused_until = loop_.now() + pause_after(pool.failed_generations);
  }
  const auto pause = std::chrono::ceil<std::chrono::seconds>(pause_after(pool.failed_generations));
  const std::string wait = pause > 0s ? "; new pods wait " + format_age(pause) : "";
  if (ending == Ending::unseen) {
    events_.warning(
        note.pool, Reason::never_registered,
        fmt::format("{} exited before GitHub listed it online or told of a job on it{}. {}",
                    pod.key.name.str(), wait, registration_advice));
  } else {
    events_.warning(note.pool, Reason::runner_failed,
                    fmt::format("{} stopped {}: {}{}", pod.key.name.str(),
                                note.pod.has_registered ? "in service" : "before GitHub listed it",
                                pod.ending, wait));
  }
}

void Tracker::follow_jobs(const PoolId& pool) {
  const WorkloadPtr workload = inventory_.find(pool);
  const auto load = workload ? driver_.load_on(pool) : std::nullopt;
  if (!load) {
    return;
  }
  for (const auto& [key, parent] : members_of({workload, inventory_.replica_sets_of(*workload)})) {
    const auto pod = inventory_.pods.find(key);
    PodNote& note = runners_[key].pod;
    if (!pod ||
        std::exchange(note.has_job, load->running.contains(pod->runner_name)) == note.has_job) {
      continue;
    }
    note.had_job = true;
    note.next_removal = MonoTime::min();
    note.spent_since =
        pod->ephemeral && !note.has_job ? std::optional(loop_.timestamp()) : std::nullopt;
    follow_pod(*pod, runners_[key]);
    runner_changed.emit(key);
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
    pools_[*pool].orders.erase(runner);
    on_pool_change(*pool);
  }
}

void Tracker::forget(const PoolId& pool) {
  if (const auto note = pools_.extract(pool)) {
    for (const ObjectKey& runner : note.mapped().orders) {
      dismiss(runner, "its pool is gone");
    }
  }
}

RunnerSnapshot Tracker::snapshot(const ObjectKey& runner) const {
  RunnerSnapshot snapshot{inventory_.objects_of(runner)};
  snapshot.source = inventory_.source_of(snapshot);
  if (const auto note = runners_.find(runner); note != runners_.end()) {
    snapshot.is_ordered = note->second.ordered_for != nullptr;
    snapshot.is_dismissed = !note->second.dismissal.empty();
    snapshot.had_job = note->second.pod.had_job;
  }
  if (const auto& pod = snapshot.pod; pod && pod->registration) {
    snapshot.has_job = has_job(inventory_.pool_of(snapshot), *pod);
    snapshot.had_job = snapshot.had_job || snapshot.has_job;
    snapshot.sighting = runner_lists_.sight(*pod->registration, pod->runner_name);
  }
  return snapshot;
}

std::optional<PoolSnapshot> Tracker::snapshot(const PoolId& pool) const {
  const WorkloadPtr workload = inventory_.find(pool);
  if (!workload) {
    return std::nullopt;
  }
  PoolSnapshot snapshot{workload, inventory_.replica_sets_of(*workload), {}, demand_of(*workload)};
  // With no template to go to, there is no rollout.
  const WorkloadPtr successor = workload->source.fault.empty() ? workload : snapshot.parent();
  const Hash wanted =
      successor && pool.kind != kinds::replica_set ? successor->source.hash : Hash();
  for (const auto& [key, parent] : members_of(snapshot)) {
    snapshot.members.push_back(describe(key, *parent, wanted));
  }
  if (const auto note = pools_.find(pool); note != pools_.end() &&
                                           note->second.answered == snapshot.demand.signal &&
                                           loop_.now() < note->second.hold_ends) {
    snapshot.held_back = note->second.used;
  }
  return snapshot;
}

std::vector<std::pair<ObjectKey, WorkloadPtr>> Tracker::members_of(
    const PoolSnapshot& snapshot) const {
  std::vector<std::pair<ObjectKey, WorkloadPtr>> members;
  const WorkloadPtr& pool = snapshot.pool;
  for (const WorkloadPtr& set :
       pool->kind == kinds::deployment ? snapshot.replica_sets : std::vector{pool}) {
    for (ObjectKey& key : inventory_.runners_of(*set)) {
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
  const RunnerSnapshot runner{inventory_.objects_of(key)};
  Member member{.key = key,
                .parent = parent.uid,
                .stage = stage_of(runner, note.pod),
                .is_current = wanted.empty() || hash_of(runner, parent) == wanted,
                .is_leaving = runner.is_leaving() || !note.dismissal.empty(),
                .spent_since = note.pod.spent_since};
  if (const auto& pod = runner.pod) {
    member.created = pod->created;
    member.runner_name = pod->runner_name;
    member.has_stopped = pod->stopped;
    const auto seen = pod->registration ? runner_lists_.sight(*pod->registration, pod->runner_name)
                                        : std::nullopt;
    member.looks_busy = seen && seen->runner && seen->runner->busy;
  }
  return member;
}

Demand Tracker::demand_of(const Workload& pool) const {
  return demand_on(pool, driver_.load_on({pool.kind, pool.key}), loop_.timestamp());
}

bool Tracker::has_job(const std::optional<PoolId>& pool, const Pod& pod) const {
  return pool && driver_.holds_job(*pool, pod.runner_name);
}

}  // namespace autoscaler::runners::summerwind
