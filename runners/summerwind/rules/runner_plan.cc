#include "runners/summerwind/rules/runner_plan.h"

#include "runners/summerwind/rules/status_plan.h"

namespace autoscaler::runners::summerwind {
namespace {

// Past its grace period, a pod is on a node that does not answer.
constexpr std::chrono::seconds node_patience = 1min;

std::optional<Timestamp> leaving_since(const RunnerObjects& objects) {
  std::optional<Timestamp> since;
  for (const Owned* object : std::initializer_list<const Owned*>{
           objects.runner.get(), objects.stateful_set.get(), objects.pod.get()}) {
    if (object == nullptr) {
      continue;
    }
    for (const auto& time : {object->deleted, object->retired}) {
      if (time) {
        keep_earliest(since, *time);
      }
    }
  }
  return since;
}

bool status_is_behind(const RunnerSnapshot& snapshot, const Settings& settings) {
  // With the hook, the runner itself writes every phase after the first.
  return snapshot.runner && !snapshot.pod->status.phase.empty() &&
         (settings.pods.status_update_hook ? snapshot.runner->status.phase.empty()
                                           : snapshot.runner->status != snapshot.pod->status);
}

Action clear_up(const RunnerSnapshot& snapshot) {
  if (snapshot.secret && !snapshot.secret->deleting) {
    return Action::delete_secret;
  }
  if (std::ranges::any_of(snapshot.claims, [](const auto& claim) { return !claim->deleting; })) {
    return Action::release_claims;
  }
  if (snapshot.runner && snapshot.runner->has_finalizer(finalizer::runner)) {
    return Action::release_runner;
  }
  return snapshot.empty() ? Action::forget : Action::wait;
}

Action without_pod(const RunnerSnapshot& snapshot) {
  if (snapshot.stateful_set) {
    return snapshot.stateful_set->deleting ? Action::wait : Action::delete_owner;
  }
  const Runner* runner = snapshot.runner.get();
  if (runner == nullptr) {
    return snapshot.is_ordered && !snapshot.is_dismissed ? Action::start : clear_up(snapshot);
  }
  if (runner->deleting) {
    return clear_up(snapshot);
  }
  // A pool's Runner gets one pod, and a phase shows that it has had it.
  if (runner->is_pooled() &&
      (snapshot.is_dismissed || runner->retired || !runner->status.phase.empty())) {
    return Action::delete_owner;
  }
  return runner->has_finalizer(finalizer::runner) ? Action::start : Action::hold_runner;
}

RunnerPlan before_it_starts(const RunnerSnapshot& snapshot, const Settings& settings,
                            Timestamp now) {
  const Pod& pod = *snapshot.pod;
  RunnerPlan plan;
  if (pod.reads_our_secret && pod.registration == snapshot.source->registration) {
    if (!snapshot.secret || now >= snapshot.secret->renew_at) {
      return {Action::renew_token};
    }
    plan.changes_at = snapshot.secret->renew_at;
  }
  // Another pod would only wait for the same node or image.
  const Timestamp overdue = to_timestamp(pod.created + settings.registration_timeout);
  if (now >= overdue) {
    plan.action = Action::report_stuck;
  } else {
    keep_earliest(plan.changes_at, overdue);
  }
  return plan;
}

RunnerPlan in_service(const RunnerSnapshot& snapshot, const Settings& settings, Timestamp now) {
  const Pod& pod = *snapshot.pod;
  if (snapshot.runner && !snapshot.runner->has_finalizer(finalizer::runner)) {
    return {Action::hold_runner};
  }
  if (!pod.has_finalizer(finalizer::pod)) {
    return {Action::hold_pod};
  }
  if (snapshot.is_dismissed) {
    return {Action::retire};
  }
  if (status_is_behind(snapshot, settings)) {
    return {Action::mirror_status};
  }
  if (!pod.started) {
    return before_it_starts(snapshot, settings, now);
  }
  // An ephemeral runner that has had its job will not need an id.
  if (pod.id || !pod.registration || pod.runner_name.empty() ||
      (snapshot.had_job && pod.ephemeral)) {
    return {};
  }
  const auto& seen = snapshot.sighting;
  // A listing from before it started may show an earlier pod of its name.
  if (seen && seen->at >= pod.started && seen->runner &&
      (!seen->runner->offline || seen->runner->busy)) {
    return {Action::record_id};
  }
  return {seen && seen->at >= registration_deadline(pod, settings) && !snapshot.had_job
              ? Action::give_up_on_registration
              : Action::look_for_it};
}

RunnerPlan take_down(const RunnerSnapshot& snapshot, Timestamp now) {
  const Pod& pod = *snapshot.pod;
  if ((snapshot.runner && snapshot.runner->is_pooled() && !snapshot.runner->deleting) ||
      (snapshot.stateful_set && !snapshot.stateful_set->deleting)) {
    return {Action::delete_owner};
  }
  if (!pod.deleted) {
    return {Action::delete_pod};
  }
  if (pod.has_finalizer(finalizer::pod) || pod.has_finalizer(finalizer::linked)) {
    return {Action::release_pod};
  }
  if (!pod.finalizers.empty()) {
    // Another's finalizer is no reason to keep ours.
    const bool is_held = snapshot.runner && snapshot.runner->deleting &&
                         snapshot.runner->has_finalizer(finalizer::runner);
    return {is_held && pod.stopped ? Action::release_runner : Action::wait};
  }
  return now >= *pod.deleted + node_patience
             ? RunnerPlan{Action::force_pod}
             : RunnerPlan{.changes_at = *pod.deleted + node_patience};
}

// Anyone can put a runner's label on a pod.
bool is_ours(const RunnerSnapshot& snapshot) {
  const Pod& pod = *snapshot.pod;
  return snapshot.source || (pod.has_finalizer(finalizer::pod) && (pod.deleting || pod.owner));
}

}  // namespace

bool RunnerSnapshot::is_leaving() const {
  return leaving_since(*this).has_value();
}

RunnerPlan plan_runner(const RunnerSnapshot& snapshot, const Settings& settings, Timestamp now) {
  if (!snapshot.pod) {
    return {without_pod(snapshot)};
  }
  const Pod& pod = *snapshot.pod;
  if (!is_ours(snapshot)) {
    return {};
  }
  const auto since = leaving_since(snapshot);
  if (!since && !pod.stopped) {
    return snapshot.source ? in_service(snapshot, settings, now) : RunnerPlan();
  }
  if (!since || !pod.is_running() || (pod.unregistered && !snapshot.has_job) ||
      now >= *since + longest_job) {
    return take_down(snapshot, now);
  }
  if (status_is_behind(snapshot, settings)) {
    return {Action::mirror_status};
  }
  // GitHub's busy flag can lag, so a job that the ledger knows is waited for without asking.
  const bool can_ask =
      !snapshot.has_job && snapshot.source && pod.registration && !pod.runner_name.empty();
  return {can_ask ? Action::unregister : Action::wait, *since + longest_job};
}

Timestamp registration_deadline(const Pod& pod, const Settings& settings) {
  return std::chrono::ceil<std::chrono::seconds>(pod.started.value_or(pod.created) +
                                                 pod.start_delay + settings.registration_timeout);
}

}  // namespace autoscaler::runners::summerwind
