#include "runners/summerwind/controllers/pool_controller.h"

#include "runners/summerwind/render/adoption.h"
#include "runners/summerwind/render/manifests.h"

namespace autoscaler::runners::summerwind {
namespace {

constexpr std::size_t max_concurrent_steps = 8;

// More are ordered as these come to exist, so one large pool cannot fill the runners' queue.
constexpr std::size_t max_open_orders = 32;

// Another namespace may take the name of one that is being deleted.
constexpr Duration terminating_interval = 5s;

// Its claims are then worth the wait: a new one would be empty, and may find no volume.
bool is_about_to_go(const RunnerObjects& objects, Timestamp now) {
  const auto& pod = objects.pod;
  return pod ? pod->stopped && now < pod->deleted.value_or(now) + node_patience
             : objects.secret && !objects.secret->deleting;
}

}  // namespace

PoolController::PoolController(Parts parts, k8s::Gate& gate)
    : parts_(parts),
      adopter_({parts.loop, parts.inventory, parts.writer}),
      controllers_(parts.loop, {"prepare a pool for runners", max_concurrent_steps},
                   std::bind_front(&PoolController::step, this), parts.inventory, parts.tracker,
                   gate) {}

Task<k8s::StepResult> PoolController::step(PoolId pool) {
  if (!parts_.tracker.ready()) {
    co_return k8s::Done{};
  }
  const auto adopted = co_await adopter_.adopt_for(pool);
  if (!parts_.tracker.ready()) {
    co_return k8s::Done{};
  }
  parts_.tracker.follow_jobs(pool);
  const auto snapshot = parts_.tracker.snapshot(pool);
  if (!snapshot) {
    parts_.tracker.forget(pool);
    co_return k8s::Done{};
  }
  const WorkloadPtr workload = snapshot->pool;
  follow_template(pool, *workload);
  // Nothing can be made there, and Kubernetes is about to delete the rest.
  const bool is_doomed = parts_.terminating.has(pool.key.ns);
  PoolPlan plan = plan_pool(*snapshot);
  if (plan.create > 0 && workload->has_finalizer(finalizer::pool) && !is_doomed) {
    order(pool, *snapshot, plan.create);
  }
  dismiss(pool, *snapshot, std::move(plan.dismiss));
  if (is_doomed) {
    co_return k8s::Later{terminating_interval};
  }
  auto written = co_await hold(*snapshot);
  if (written && !workload->deleting && workload->source.fault.empty()) {
    written = co_await (snapshot->parent()
                            ? compare_stateful_sets(*snapshot)
                            : add_replica_set(pool, workload, snapshot->demand.replicas()));
  }
  written = written ? adopted : written;
  co_return written ? next_look(pool, *snapshot) : written.error();
}

// When time alone could give another plan.
k8s::StepResult PoolController::next_look(const PoolId& pool, const PoolSnapshot& snapshot) {
  PoolNote& note = parts_.tracker.note(pool);
  const MonoTime now = parts_.loop.now();
  if (std::exchange(note.awaits_claims, false)) {
    return k8s::Later{1s};
  }
  if (snapshot.awaits_count) {
    const MonoTime due = note.first_seen.value_or(now) + autoscaler_patience;
    return k8s::requeue_at(parts_.loop, due > now ? due : now + 1s);
  }
  auto time = snapshot.demand.changes_at;
  if (snapshot.held_back > 0 && note.hold_ends != MonoTime::min()) {
    keep_earliest(time, parts_.loop.timestamp() +
                            std::chrono::ceil<std::chrono::seconds>(note.hold_ends - now) + 1s);
  }
  return k8s::requeue_at(parts_.loop, time);
}

void PoolController::follow_template(const PoolId& pool, const Workload& workload) {
  PoolNote& note = parts_.tracker.note(pool);
  const Template& source = workload.source;
  const Hash before = std::exchange(note.hash, source.hash);
  if (std::exchange(note.stray_fields, workload.stray_fields) != workload.stray_fields ||
      before != source.hash) {
    parts_.fields.check(pool, source, workload.stray_fields);
  }
  if (!before.empty() && before != source.hash) {
    parts_.tracker.start_afresh(pool);
  }
  if (std::exchange(note.fault, source.fault) != source.fault && !source.fault.empty()) {
    parts_.events.warning(pool, Reason::invalid_spec,
                          "no runner is made from its template: " + source.fault);
  }
}

void PoolController::order(const PoolId& pool, const PoolSnapshot& snapshot, int count) {
  PoolNote& note = parts_.tracker.note(pool);
  if (note.answered != snapshot.demand.signal || parts_.loop.now() >= note.hold_ends) {
    note.answered = snapshot.demand.signal;
    note.used = 0;
    note.hold_ends = parts_.loop.now() + longest_hold;
  }
  const WorkloadPtr parent = snapshot.parent();
  count = order_for_claims(pool, snapshot, count);
  while (count > 0 && note.orders.size() < max_open_orders) {
    const std::string seed = std::to_string(parts_.loop.jitter(1000 * 24h).count());
    const k8s::ObjectKey key{pool.key.ns, child_name(*parent, seed)};
    if (!note.orders.contains(key) && parts_.inventory.objects_of(key).empty()) {
      parts_.tracker.order(pool, key, parent);
      --count;
    }
  }
}

// A runner finds a retained claim by having its last holder's name. Returns how many need new
// names.
int PoolController::order_for_claims(const PoolId& pool, const PoolSnapshot& snapshot, int count) {
  PoolNote& note = parts_.tracker.note(pool);
  int soon_vacant = 0;
  for (const k8s::ObjectKey& key : parts_.inventory.claim_holders_of(*snapshot.pool)) {
    const RunnerObjects objects = parts_.inventory.objects_of(key);
    // Until its last holder's job is released, that would be taken for the new runner's.
    if (note.orders.contains(key) ||
        snapshot.demand.running.contains(github::RunnerName(key.name.str()))) {
      continue;
    }
    if (!objects.is_vacant()) {
      soon_vacant += is_about_to_go(objects, parts_.loop.timestamp()) ? 1 : 0;
    } else if (count > 0 && note.orders.size() < max_open_orders) {
      parts_.tracker.order(pool, key, snapshot.pool);
      --count;
    }
  }
  note.awaits_claims = count > 0 && soon_vacant > 0;
  return count - soon_vacant;
}

void PoolController::dismiss(const PoolId& pool, const PoolSnapshot& snapshot,
                             std::vector<Dismissal> dismissals) {
  if (std::ranges::none_of(dismissals, &Dismissal::is_a_choice) ||
      knows_who_is_busy(pool, snapshot)) {
    parts_.tracker.note(pool).choice.reset();
  } else {
    std::erase_if(dismissals, [](const Dismissal& each) { return each.is_a_choice; });
  }
  for (Dismissal& each : dismissals) {
    parts_.tracker.note(pool).has_made_room |= each.makes_room;
    parts_.tracker.dismiss(each.runner, std::move(each.reason));
  }
}

// If GitHub fails, the choice is made without it: a wrong one only costs a wait at unregistering.
bool PoolController::knows_who_is_busy(const PoolId& pool, const PoolSnapshot& snapshot) {
  const WorkloadPtr parent = snapshot.parent();
  if (!parent || !parent->source.registration) {
    return true;
  }
  const RegistrationScope& registration = *parent->source.registration;
  auto& choice = parts_.tracker.note(pool).choice;
  if (!choice) {
    const auto look_again = [this, pool] { parts_.tracker.pool_changed.emit(pool); };
    choice = {parts_.loop.now(), parts_.runner_lists.follow(registration, look_again)};
  }
  if (const auto latest = parts_.runner_lists.sight(registration, {});
      latest && latest->began >= choice->since) {
    return true;
  }
  parts_.runner_lists.hurry(registration);
  return false;
}

k8s::Writer::Written PoolController::hold(PoolSnapshot snapshot) {
  snapshot.replica_sets.push_back(snapshot.pool);
  for (const WorkloadPtr& object : snapshot.replica_sets) {
    if (!object->deleting && !object->has_finalizer(finalizer::pool)) {
      auto written =
          co_await parts_.writer.patch(&parts_.inventory.workloads(object->kind), object->key,
                                       add_finalizers(*object, {finalizer::pool}));
      if (!written) {
        co_return written;
      }
    }
  }
  co_return Ok{};
}

// The name follows from the template, so a second try can only meet the first.
k8s::Writer::Written PoolController::add_replica_set(PoolId pool, WorkloadPtr deployment,
                                                     int replicas) {
  auto& store = parts_.inventory.workloads(kinds::replica_set);
  const bool is_first = parts_.inventory.replica_sets_of(*deployment).empty();
  k8s::ObjectKey key{pool.key.ns};
  for (std::string seed = deployment->source.hash.str(); key.name.empty() || store.find(key);
       seed += '+') {
    key.name = child_name(*deployment, seed);
  }
  auto written = co_await parts_.writer.create(
      &store, key, replica_set_manifest(key.name, *deployment, replicas));
  if (written && !is_first) {
    parts_.events.normal(pool, Reason::rolling_out, "new runners now belong to " + key.name.str());
  } else if (!written && (written.error().already_exists ||
                          parts_.terminating.learn(key.ns, written.error()))) {
    co_return Ok{};
  } else if (!written) {
    parts_.events.warning_unlogged(pool, Reason::failed_create,
                                   "cannot create a RunnerReplicaSet: " + written.error().message);
  }
  co_return written;
}

// The verdict is stored, since only a first comparison can trust that nothing was taken out of the
// template.
k8s::Writer::Written PoolController::compare_stateful_sets(PoolSnapshot snapshot) {
  if (snapshot.pool->kind != kinds::runner_set) {
    co_return Ok{};
  }
  for (const Member& member : snapshot.members) {
    const auto set = parts_.inventory.objects_of(member.key).stateful_set;
    if (set && set->adopted_as.empty()) {
      const std::string verdict =
          was_made_from(*set, *snapshot.pool) ? snapshot.pool->source.hash.str() : "outdated";
      auto written = co_await parts_.writer.patch(&parts_.inventory.stateful_sets, set->key,
                                                  annotate(*set, annotation::adopted_as, verdict));
      if (!written) {
        co_return written;
      }
    }
  }
  co_return Ok{};
}

}  // namespace autoscaler::runners::summerwind
