#include "runners/scale_set/controllers/set_controller.h"

#include "k8s/codec.h"
#include "k8s/patches.h"
#include "runners/scale_set/controllers/enrolment.h"
#include "runners/scale_set/rules/demand.h"

namespace autoscaler::runners::scale_set {
namespace {

using Goal = Listener::Goal;

constexpr std::size_t max_concurrent_steps = 8;
constexpr Duration terminating_interval = 5s;
constexpr Duration deletion_interval = 1s;

// Kubernetes keeps an Event for an hour.
constexpr Duration warning_interval = 30min;

// Each change to a runner brings a step that looks at all of them, so a large set takes its time.
constexpr std::size_t members_per_millisecond = 25;

}  // namespace

SetController::SetController(Parts parts, k8s::Gate& gate)
    : parts_(parts),
      rations_(parts.manager, parts.inventory.sets, gate,
               std::bind_front(&SetController::for_budgets, this)),
      controller_(parts.loop, {"look after a scale set", max_concurrent_steps},
                  std::bind_front(&SetController::step, this)) {
  parts.tracker.set_changed.subscribe(std::bind_front(&scaling::Rations::recount, &rations_));
  controller_.watches(parts.tracker.set_changed)
      .watches(rations_.changed)
      .watches(parts.manager.spares().changed, set_resource.kind)
      .owns(parts.inventory.revisions, set_resource.kind)
      .gated_by(gate);
}

Task<k8s::StepResult> SetController::step(k8s::ObjectKey key) {
  if (!parts_.tracker.ready()) {
    co_return k8s::Done{};
  }
  const SetPtr set = parts_.inventory.sets.find(key);
  if (auto released = co_await release_strays(key, set); !released) {
    co_return released.error();
  }
  if (!parts_.tracker.ready() || set != parts_.inventory.sets.find(key)) {
    co_return k8s::Done{};  // That change brings another step.
  }
  if (!set) {
    forget(key);
    co_return k8s::Done{};
  }
  if (std::string obstacle = parts_.rivals.obstacle(key.ns); !obstacle.empty()) {
    parts_.listeners.rest(key);
    tell(*set, {{Reason::not_listening, std::move(obstacle)}});
    co_return k8s::Later{warning_interval};
  }
  if (set->deleting) {
    claim_what_it_has(*set);
    co_return co_await take_apart(set);
  }
  if (!set->has_finalizer(finalizer::set)) {
    co_return k8s::result_of(co_await parts_.writer.patch(&parts_.inventory.sets, key,
                                                          add_finalizers(*set, {finalizer::set})));
  }
  parts_.listeners.direct(Goal::listen, set);
  tell(*set, warnings_for(*set));
  const Hearing* hearing = parts_.listeners.hearing(key);
  if (hearing == nullptr || !hearing->is_about(*set) || !set->fault.empty()) {
    if (!set->fault.empty() || (hearing != nullptr && !hearing->problem.empty())) {
      claim_what_it_has(*set);
    }
    co_return k8s::Done{};
  }
  // Nothing can be made there, and Kubernetes is about to delete the rest.
  if (parts_.manager.terminating().has(key.ns)) {
    claim_what_it_has(*set);
    co_return k8s::Later{terminating_interval};
  }
  const Version version = parts_.tracker.version_of(*set);
  if (const RevisionPtr revision = parts_.inventory.revision_for(*set, version)) {
    co_return size(*set, *hearing, revision);
  }
  co_return co_await add_revision(set, version);
}

void SetController::forget(const k8s::ObjectKey& key) {
  parts_.listeners.rest(key);
  if (parts_.notes.sets[key].members.empty()) {
    parts_.notes.sets.erase(key);
    parts_.manager.pool_deleted.emit(pool_id(key));
  }
}

SetController::Warnings SetController::warnings_for(const Set& set) const {
  Warnings warnings;
  for (const std::string& problem : set.problems) {
    warnings.emplace_back(Reason::invalid_spec, problem);
  }
  const Hearing* hearing = parts_.listeners.hearing(set.key);
  if (std::string refusal = refusal_of(set, parts_.manager.settings().tenancy); !refusal.empty()) {
    warnings.emplace_back(Reason::invalid_spec, std::move(refusal));
  } else if (hearing != nullptr && !hearing->problem.empty()) {
    warnings.emplace_back(Reason::not_listening, hearing->problem);
  }
  return warnings;
}

void SetController::tell(const Set& set, const Warnings& warnings) {
  auto& told = parts_.notes.sets[set.key].told;
  const MonoTime now = parts_.loop.now();
  std::erase_if(told, [&](const auto& each) {
    return each.second + warning_interval <= now ||
           std::ranges::count(warnings, each.first, &Warnings::value_type::second) == 0;
  });
  for (const auto& [reason, message] : warnings) {
    if (told.try_emplace(message, now).second) {
      parts_.events.warning(pool_id(set.key), reason, message);
    }
  }
}

// The name follows from the version, so a second try can only meet the first.
Task<k8s::StepResult> SetController::add_revision(SetPtr set, Version version) {
  auto& store = parts_.inventory.revisions;
  const bool is_first = parts_.inventory.revisions_of(*set).empty();
  k8s::ObjectKey key{set->key.ns};
  for (std::string seed = fmt::format("{} {}", version.hash.str(), version.set_id.value());
       key.name.empty() || store.find(key); seed += '+') {
    key.name = revision_name(*set, seed);
  }
  const auto written = co_await parts_.writer.create(
      &store, key, Manifests(*set, parts_.settings).revision(key.name, version.set_id, 0));
  if (written && !is_first) {
    parts_.events.normal(pool_id(set->key), Reason::rolling_out,
                         "new runners now belong to " + key.name.str());
  }
  if (written || written.error().already_exists ||
      parts_.manager.terminating().learn(key.ns, written.error())) {
    co_return k8s::Later{deletion_interval};
  }
  const std::string refusal = "cannot create an EphemeralRunnerSet: " + written.error().message;
  parts_.notes.sets[set->key].refusal = refusal;
  parts_.events.warning_unlogged(pool_id(set->key), Reason::failed_create, refusal);
  co_return written.error();
}

std::optional<scaling::RationedPool> SetController::for_budgets(const k8s::ObjectKey& key) const {
  const SetPtr set = parts_.inventory.sets.find(key);
  if (!set) {
    return std::nullopt;
  }
  scaling::RationedPool pool{set->version, set->labels, set->ceiling, set->status.counts.total()};
  pool.is_counted = parts_.tracker.ready();
  if (const auto note = parts_.notes.sets.find(key);
      pool.is_counted && note != parts_.notes.sets.end()) {
    pool.runners = static_cast<int>(note->second.members.size());
  }
  return pool;
}

void SetController::claim(const Set& set, const SetSnapshot& snapshot, const JobBook& jobs) {
  if (!rations_.applies_to(set.key)) {
    return;
  }
  scaling::Claim claim = claim_of(set.key, snapshot);
  for (const scaling::WaitingJob& job : jobs.waiting_jobs(parts_.loop.timestamp())) {
    claim.waiting.emplace_back(job.since, github::JobId());
  }
  std::ranges::sort(claim.waiting);
  if (parts_.notes.sets[set.key].is_stalled) {
    scaling::add_probe(claim);
  }
  rations_.claim(std::move(claim));
}

// A set that can make no more runners must not keep places for them.
void SetController::claim_what_it_has(const Set& set) {
  if (rations_.applies_to(set.key)) {
    const auto live =
        std::ranges::count(parts_.tracker.members_of(set), false, &Member::has_stopped);
    rations_.claim(scaling::fixed_claim(set.key, static_cast<int>(live)));
  }
}

std::optional<Timestamp> SetController::follow_supply(const Set& set, SetNote& note,
                                                      const SetSnapshot& snapshot) {
  const Timestamp now = parts_.loop.timestamp();
  const Duration patience =
      set.tuning.fallback_after.value_or(parts_.manager.settings().fallback_after);
  const Supply supply = supply_of(snapshot.members);
  // A job that has no place waits for no pod.
  const int places =
      std::min(snapshot.bounds.maximum, set.ceiling ? set.ceiling->replicas : most_runners);
  note.shortfall.take(std::min(snapshot.statistics.assigned_jobs, places) - supply.started, now);
  const auto due = note.shortfall.due(patience);
  const bool is_stalled = patience > 0s && supply.free == 0 &&
                          supply.started < snapshot.bounds.maximum &&
                          (note.is_stalled || (due && *due <= now));
  if (std::exchange(note.is_stalled, is_stalled) != is_stalled) {
    if (is_stalled) {
      parts_.events.warning(pool_id(set.key), Reason::falling_back, stalled_note);
    } else {
      note.shortfall = {};
      parts_.events.normal(pool_id(set.key), Reason::fallback_ended, "it takes new jobs again");
    }
  }
  parts_.listeners.limit_capacity(set.key,
                                  is_stalled ? std::optional(supply.started) : std::nullopt);
  return due > now ? due : std::nullopt;
}

k8s::StepResult SetController::size(const Set& set, const Hearing& hearing,
                                    const RevisionPtr& revision) {
  Loop& loop = parts_.loop;
  SetNote& note = parts_.notes.sets[set.key];
  if (loop.now() < note.next_sizing) {
    return k8s::requeue_at(loop, note.next_sizing);
  }
  std::erase_if(note.just_stopped, [&](const auto& each) { return each.second <= loop.now(); });
  Bounds bounds = bounds_of(set, parts_.manager.settings().time_zone, loop.timestamp());
  const github::Statistics statistics = hearing.jobs.statistics().value_or(github::Statistics());
  SetSnapshot snapshot{bounds, statistics, parts_.tracker.members_of(set),
                       static_cast<int>(note.just_stopped.size()), note.has_made_room};
  if (const auto due = follow_supply(set, note, snapshot)) {
    keep_earliest(bounds.changes_at, *due);
  }
  // The pods of jobs that wait are trying already.
  const int probes = hearing.jobs.waiting() > 0 ? 0 : 1;
  snapshot.bounds.minimum =
      std::max(bounds.minimum,
               note.is_stalled ? probes : parts_.manager.spares().count_for(pool_id(set.key)));
  claim(set, snapshot, hearing.jobs);
  if (rations_.awaits_ceiling(set.key)) {
    return k8s::Done{};
  }
  SetPlan plan = plan_set(std::move(snapshot), set.ceiling);
  for (Dismissal& each : plan.dismiss) {
    note.has_made_room |= each.makes_room;
    parts_.tracker.dismiss(each.runner, std::move(each.reason));
  }
  while (plan.create > 0) {
    const std::string seed = std::to_string(loop.jitter(1000 * 24h).count());
    const k8s::ObjectKey key{set.key.ns, runner_name(*revision, seed)};
    if (parts_.tracker.find(key) == nullptr) {
      parts_.tracker.order(key, set, revision);
      --plan.create;
    }
  }
  if (std::exchange(note.wanted, plan.wanted) != plan.wanted) {
    parts_.tracker.revision_changed.emit(revision->key);
  }
  if (plan.wanted == 0) {
    note.refusal.clear();
  }
  note.history.record({plan.wanted, statistics.assigned_jobs}, loop.now());
  note.next_sizing = loop.now() + Duration(note.members.size() / members_per_millisecond);
  return note.just_stopped.empty() ? k8s::requeue_at(loop, bounds.changes_at) : k8s::Later{1s};
}

// In the order in which each part needs the next: GitHub keeps a set that has a busy runner, asking
// it takes the chart's Secret, and reading that may take the chart's role.
Task<k8s::StepResult> SetController::take_apart(SetPtr set) {
  const k8s::ObjectKey& key = set->key;
  if (!set->has_finalizer(finalizer::set)) {
    parts_.listeners.rest(key);
    co_return k8s::Done{};
  }
  if (const auto& members = parts_.notes.sets[key].members; !members.empty()) {
    parts_.listeners.rest(key);
    co_return wait_for(*set,
                       fmt::format("{} runners to finish their jobs and leave GitHub, such as {}",
                                   members.size(), members.begin()->name.str()));
  }
  if (const auto left = parts_.inventory.revisions_of(*set); !left.empty()) {
    parts_.listeners.rest(key);
    parts_.tracker.revision_changed.emit(left.front()->key);
    co_return wait_for(*set, "the EphemeralRunnerSet " + left.front()->key.name.str());
  }
  parts_.listeners.direct(Goal::withdraw, set);
  if (const Hearing* hearing = parts_.listeners.hearing(key);
      hearing == nullptr || !hearing->is_withdrawn) {
    co_return wait_for(
        *set, "GitHub to remove it" +
                  (hearing == nullptr || hearing->problem.empty() ? "" : ": " + hearing->problem));
  }
  for (const auto& [resource, name] : set->chart_objects) {
    if (const auto released = co_await release(resource, {key.ns, name}); !released) {
      const std::string cause =
          fmt::format("the {} {} keeps its finalizer: {}", resource.kind.str(), name.str(),
                      released.error().message);
      tell(*set, {{Reason::deletion_waits, cause}});
      co_return released.error();
    }
  }
  auto removed = co_await parts_.writer.patch(&parts_.inventory.sets, key,
                                              remove_finalizers(*set, {finalizer::set}));
  parts_.notes.sets[key].chart_objects.clear();
  co_return k8s::result_of(removed);
}

// Most deletions are over before that is worth saying.
k8s::StepResult SetController::wait_for(const Set& set, const std::string& what) {
  constexpr std::chrono::seconds usual_time = 3s;
  const Timestamp due = set.deleted.value_or(set.created) + usual_time;
  if (parts_.loop.timestamp() < due) {
    return k8s::requeue_at(parts_.loop, std::optional(due));
  }
  tell(set, {{Reason::deletion_waits, "its deletion waits for " + what}});
  return k8s::Later{warning_interval};
}

// Helm would wait for ever on those that the set has stopped naming, as after a change of mode.
k8s::Writer::Written SetController::release_strays(k8s::ObjectKey key, SetPtr set) {
  const std::vector<ChartObject> named = set ? set->chart_objects : std::vector<ChartObject>();
  for (const ChartObject& object : std::vector(parts_.notes.sets[key].chart_objects)) {
    if (std::ranges::count(named, object) == 0 && parts_.tracker.may_act_in(key.ns)) {
      auto released = co_await release(object.first, {key.ns, object.second});
      if (!released && !released.error().is_refusal()) {
        co_return released;
      }
    }
  }
  if (!set || !set->deleting) {
    parts_.notes.sets[key].chart_objects = named;
  }
  co_return Ok{};
}

// ARC's role may list these everywhere, though it may get them only until its binding goes.
k8s::Writer::Written SetController::release(k8s::Resource resource, k8s::ObjectKey key) {
  k8s::Owned object;
  const auto listed = co_await parts_.manager.kubernetes().list(
      resource.collection_path(key.ns),
      [&](json::Value found) { k8s::decode_metadata(found, object, {}); },
      {.selectors = {.name = key.name}, .metadata_only = true});
  if (!listed || !object.has_finalizer(finalizer::chart)) {
    // A Secret is out of sight once the binding has gone, which an earlier try did after this.
    const bool was_done = !listed && listed.error().forbidden() && resource == k8s::secret_resource;
    co_return listed || was_done ? k8s::ApiResult<>(Ok{}) : listed.error();
  }
  co_return co_await parts_.writer.patch(resource, key,
                                         remove_finalizers(object, {finalizer::chart}));
}

}  // namespace autoscaler::runners::scale_set
