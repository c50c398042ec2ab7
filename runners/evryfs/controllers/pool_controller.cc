#include "runners/evryfs/controllers/pool_controller.h"

#include "k8s/patches.h"
#include "runners/evryfs/manifests.h"
#include "runners/lifecycle/content.h"
#include "runners/lifecycle/names.h"
#include "runners/lifecycle/rules/quota.h"

namespace autoscaler::runners::evryfs {
namespace {

constexpr std::size_t max_concurrent_steps = 8;
// Each pod brings another step, so one large pool does not keep the others waiting.
constexpr int max_pods_in_a_step = 32;
constexpr Duration terminating_interval = 5s;

}  // namespace

PoolController::PoolController(Parts parts, k8s::Gate& gate)
    : parts_(parts),
      rations_(parts.manager, parts.inventory.pools, gate,
               std::bind_front(&PoolController::for_budgets, this)),
      controller_(parts.loop, {"look after a pool", max_concurrent_steps},
                  std::bind_front(&PoolController::step, this)) {
  parts.manager.targets().load_changed.subscribe([this](const scaling::TargetRef& target) {
    if (target.kind == pool_resource.kind) {
      rations_.review(target.key);
    }
  });
  parts.tracker.pool_changed.subscribe(std::bind_front(&scaling::Rations::recount, &rations_));
  controller_.watches(parts.tracker.pool_changed).watches(rations_.changed).gated_by(gate);
}

std::optional<scaling::RationedPool> PoolController::for_budgets(const k8s::ObjectKey& key) const {
  const PoolPtr pool = parts_.inventory.pools.find(key);
  if (!pool) {
    return std::nullopt;
  }
  const scaling::Targets& targets = parts_.manager.targets();
  const k8s::Labels* labels = targets.labels_over(pool_id(key));
  const bool is_counted = parts_.tracker.ready();
  const int runners = is_counted ? static_cast<int>(parts_.inventory.labelled_for(key).size())
                                 : pool->status.size.value_or(0);
  return scaling::RationedPool{pool->version,
                               labels != nullptr ? *labels : pool->labels,
                               pool->ceiling,
                               runners,
                               targets.drives(pool_id(key)),
                               is_counted};
}

Task<k8s::StepResult> PoolController::step(k8s::ObjectKey key) {
  const PoolPtr pool = parts_.inventory.pools.find(key);
  if (!pool || !parts_.tracker.ready()) {
    co_return k8s::Done{};
  }
  if (!pool->deleting && !pool->has_finalizer(mark::drain_finalizer)) {
    co_return k8s::result_of(co_await parts_.writer.patch(
        &parts_.inventory.pools, key, add_finalizers(*pool, {mark::drain_finalizer})));
  }
  Loop& loop = parts_.loop;
  if (Note& note = parts_.tracker.note(*pool); loop.now() >= note.refused_until) {
    note.lacks_room = false;  // So that it tries again.
  }
  const PoolSnapshot snapshot = parts_.tracker.snapshot(pool);
  Plan plan = plan_pool(snapshot, loop.timestamp());
  if (rations_.applies_to(key)) {
    const auto live = std::ranges::count(snapshot.members, false, &Member::has_stopped);
    rations_.claim(pool->deleting || !pool->fault.empty()
                       ? scaling::fixed_claim(key, static_cast<int>(live))
                       : scaling::blind_claim(key, plan.count.busy, plan.count.wanted));
  }
  plan.create = rations_.awaits_ceiling(key) ? 0 : plan.create;
  follow(*pool, snapshot, plan);

  const bool is_doomed = parts_.manager.terminating().has(key.ns);
  auto written = co_await add_pods(pool, is_doomed ? 0 : plan.create);
  written = written ? co_await dismiss(pool, plan.dismiss) : written;
  if (written && pool->deleting) {
    co_return co_await release(pool, snapshot.members);
  }
  written = written ? co_await write_status(pool) : written;
  if (!written) {
    co_return written.error().not_found() ? k8s::Done{} : k8s::result_of(written);
  }
  MonoTime next =
      is_doomed ? loop.now() + terminating_interval : parts_.tracker.note(*pool).next_list;
  if (const MonoTime held = held_until(*pool);
      held > loop.now() || (plan.create > 0 && !is_doomed)) {
    next = std::min(next, std::max(held, loop.now()));
  }
  co_return k8s::requeue_at(
      loop,
      plan.changes_at ? std::min(next, loop.now() + (*plan.changes_at - loop.wall_now())) : next);
}

void PoolController::follow(const Pool& pool, const PoolSnapshot& snapshot, const Plan& plan) {
  Note& note = parts_.tracker.note(pool);
  const MonoTime now = parts_.loop.now();
  if (now >= note.next_list) {
    note.next_list = now + std::max(pool.period, parts_.settings.life.list_gap());
    if (pool.registration && pool.period < parts_.settings.life.sync_period) {
      parts_.lists.hurry(*pool.registration);
    }
  }
  if (const auto before = std::exchange(note.count, plan.count);
      before && before->runners != plan.count.runners) {
    parts_.events.normal(pool_id(pool.key), Reason::scaling,
                         fmt::format("from {} to {} runners: {}", before->runners,
                                     plan.count.runners, plan.count.reason));
  }
  if (plan.create == 0 && !note.lacks_room) {
    note.refusal.clear();
  }
  const auto busy = std::ranges::count_if(snapshot.members,
                                          [](const Member& each) { return each.standing.is_busy; });
  note.history.record({plan.count.runners, static_cast<int>(busy)}, now);
}

k8s::Writer::Written PoolController::dismiss(PoolPtr pool, std::vector<Dismissal> dismissals) {
  for (const Dismissal& each : dismissals) {
    const PodPtr pod = parts_.inventory.pods.find(each.runner);
    if (!pod) {
      continue;
    }
    auto written = co_await parts_.writer.patch(
        &parts_.inventory.pods, pod->key,
        annotate(*pod, mark::retired, format_timestamp(parts_.loop.timestamp())));
    if (!written) {
      co_return written;
    }
    parts_.tracker.note(*pool).has_made_room |= each.makes_room;
    parts_.events.normal(
        pool_id(pool->key), Reason::runner_retired,
        fmt::format("{} leaves once it is idle: {}", pod->key.name.str(), each.reason));
  }
  co_return Ok{};
}

MonoTime PoolController::held_until(const Pool& pool) const {
  const Note& note = parts_.tracker.note(pool);
  if (!pool.registration || note.token_scope != scaling::format_scope(pool.registration->scope) ||
      parts_.loop.timestamp() >= note.token_expires) {
    return MonoTime::max();
  }
  return std::max(note.refused_until, parts_.lifecycle.judge().paused_until(pool_id(pool.key)));
}

k8s::Writer::Written PoolController::add_pods(PoolPtr pool, int count) {
  Loop& loop = parts_.loop;
  auto* store = &parts_.inventory.pods;
  for (count = std::min(count, max_pods_in_a_step); count > 0 && loop.now() >= held_until(*pool);
       --count) {
    k8s::ObjectKey key{pool->key.ns, parts_.tracker.note(*pool).next_pod};
    while (key.name.empty() || store->find(key)) {
      key.name = generated_name(pool->key.name.str() + pod_infix,
                                std::to_string(loop.jitter(1000 * 24h).count()));
    }
    parts_.tracker.note(*pool).next_pod = key.name;
    auto created = co_await parts_.writer.create(store, key, pod_manifest(*pool, key.name));
    Note& note = parts_.tracker.note(*pool);
    if (created) {
      note.next_pod = {};
      note.refusal.clear();
      note.refusals.reset();
      parts_.events.normal(pool_id(pool->key), Reason::runner_created,
                           "created the pod " + key.name.str());
      continue;
    }
    const k8s::ApiError& error = created.error();
    if (error.status == 0 || (error.conflict() && !error.already_exists)) {
      co_return created;
    }
    // One that exists is our own, from a try whose reply was lost, and the watch will bring it
    // meanwhile.
    note.refused_until = loop.now() + note.refusals.next();
    note.next_pod = error.status / 100 == 4 ? k8s::ObjectName() : note.next_pod;
    if (!error.already_exists && !parts_.manager.terminating().learn(key.ns, error)) {
      note.refusal = "cannot create a pod: " + error.message;
      note.lacks_room = would_fit_an_emptier_quota(error.message);
      parts_.events.warning(pool_id(pool->key), Reason::failed_create, note.refusal);
      controller_.add(pool->key);  // An old runner may have to make room.
    }
  }
  co_return Ok{};
}

k8s::Writer::Written PoolController::write_status(PoolPtr pool) {
  Note& note = parts_.tracker.note(*pool);
  std::vector<std::string> errors{pool->fault, note.token_problem};
  errors.insert(errors.end(), pool->problems.begin(), pool->problems.end());
  if (const std::string problem =
          pool->registration ? parts_.lists.problem(*pool->registration) : "";
      !problem.empty() && note.token_problem.empty()) {
    errors.push_back("cannot list its runners: " + problem);
  }
  std::erase(errors, "");
  if (const std::string error = join(errors, "; ");
      std::exchange(note.told, error) != error && !error.empty()) {
    parts_.events.warning(pool_id(pool->key), Reason::processing_error, error);
  }
  if (!note.refusal.empty()) {
    errors.push_back(note.refusal);
  }
  const auto size = std::ranges::count_if(parts_.inventory.pods_of(*pool),
                                          [](const PodPtr& pod) { return !pod->stopped; });
  const Status status = status_for(*pool, static_cast<int>(size), printable(join(errors, "; ")),
                                   parts_.loop.timestamp());
  if (status == pool->status) {
    co_return Ok{};
  }
  co_return co_await parts_.writer.patch(&parts_.inventory.pools, pool->key,
                                         status_patch(*pool, status), k8s::Part::status);
}

Task<k8s::StepResult> PoolController::release(PoolPtr pool, std::vector<Member> members) {
  if (!pool->has_finalizer(mark::drain_finalizer) || pool->has_finalizer(k8s::orphan_finalizer)) {
    co_return k8s::Done{};
  }
  if (members.empty()) {
    const auto written = co_await parts_.writer.patch(
        &parts_.inventory.pools, pool->key, remove_finalizers(*pool, {mark::drain_finalizer}));
    co_return !written && written.error().not_found() ? k8s::Done{} : k8s::result_of(written);
  }
  // Most deletions are over before that is worth saying.
  constexpr std::chrono::seconds usual_time = 10s;
  if (const Timestamp due = pool->deleted.value_or(pool->created) + usual_time;
      parts_.loop.timestamp() < due) {
    co_return k8s::requeue_at(parts_.loop, std::optional(due));
  }
  const std::string wait = fmt::format(
      "its deletion waits for {} runners to finish their jobs and leave GitHub, such as {}",
      members.size(), members.front().key.name.str());
  if (std::exchange(parts_.tracker.note(*pool).told, wait) != wait) {
    parts_.events.warning(pool_id(pool->key), Reason::deletion_waits, wait);
  }
  co_return k8s::Done{};
}

}  // namespace autoscaler::runners::evryfs
