#include "runners/summerwind/rules/runner_plan.h"

#include "runners/lifecycle/rules/life.h"

namespace autoscaler::runners::summerwind {
namespace {

constexpr std::chrono::seconds adoption_patience = 1min;

bool status_is_behind(const RunnerSnapshot& snapshot, const Settings& settings) {
  // With the hook, the runner itself writes every phase after the first. GitHub's image has none.
  return snapshot.runner && !snapshot.pod->status.phase.empty() &&
         (settings.pods.status_update_hook && !snapshot.pod->issued_id
              ? snapshot.runner->status.phase.empty()
              : snapshot.runner->status != snapshot.pod->status);
}

Action clear_up(const RunnerSnapshot& snapshot) {
  if (snapshot.secret && !snapshot.secret->deleting) {
    return Action::delete_secret;
  }
  if (std::ranges::any_of(snapshot.claims, [](const auto& claim) {
        return !claim->deleting && claim->retained_for.empty();
      })) {
    return Action::release_claims;
  }
  if (snapshot.runner && snapshot.runner->has_finalizer(finalizer::runner)) {
    return Action::release_runner;
  }
  return snapshot.is_vacant() ? Action::forget : Action::wait;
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

// Its token must be good whenever it starts.
RunnerPlan before_it_starts(const RunnerSnapshot& snapshot, Timestamp now) {
  const Pod& pod = *snapshot.pod;
  if (!pod.reads_our_secret || pod.registration != snapshot.source->registration) {
    return {};
  }
  return !snapshot.secret || now >= snapshot.secret->renew_at
             ? RunnerPlan{Action::renew_token}
             : RunnerPlan{.changes_at = snapshot.secret->renew_at};
}

// The scheduler has said so in two ways. A retained claim is one that its user wants waited for.
bool is_held_by_its_volume(const RunnerSnapshot& snapshot) {
  const std::string& trouble = snapshot.pod->trouble;
  return !snapshot.pod->is_bound() &&
         (trouble.find("volume node affinity conflict") != std::string::npos ||
          trouble.find("PersistentVolume's node affinity") != std::string::npos) &&
         std::ranges::any_of(snapshot.claims, [](const auto& claim) {
           return !claim->volume.empty() && claim->retained_for.empty();
         });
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
  if (pod.started) {
    return {};
  }
  RunnerPlan plan = before_it_starts(snapshot, now);
  if (is_held_by_its_volume(snapshot)) {
    // Long enough for a node autoscaler to bring a node where the volume is.
    const Timestamp due = pod.created + 3min;
    keep_earliest(plan.changes_at, due);
    plan.action = now >= due ? Action::give_up_volumes : plan.action;
  }
  return plan;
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
    return {snapshot.standing.may_release ? Action::release_pod : Action::wait};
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

}  // namespace

std::optional<Timestamp> RunnerSnapshot::leaving_since() const {
  std::optional<Timestamp> since;
  for (const Retirable* object :
       std::initializer_list<const Retirable*>{runner.get(), stateful_set.get(), pod.get()}) {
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

bool RunnerSnapshot::is_ours() const {
  return pod && (source || (pod->has_finalizer(finalizer::pod) && (pod->deleting || pod->owner)));
}

bool retains_claims(const RunnerSnapshot& snapshot) {
  const Retention& retention = snapshot.source->retention;
  return snapshot.pool_is_deleted ? retention.when_deleted : retention.when_scaled;
}

bool needs_marking(const VolumeClaim& claim, const RunnerSnapshot& snapshot) {
  return snapshot.source && snapshot.source->is_runner_set && !claim.deleting &&
         (claim.retained_for.empty() == retains_claims(snapshot) ||
          (claim.owner && snapshot.source->retention.when_deleted));
}

RunnerPlan plan_runner(const RunnerSnapshot& snapshot, const Settings& settings, Timestamp now) {
  // While its set's policy can still be read.
  if (std::ranges::any_of(snapshot.claims,
                          [&](const auto& claim) { return needs_marking(*claim, snapshot); })) {
    return {Action::mark_claims};
  }
  if (snapshot.adopter) {
    return {Action::adopt_pod};
  }
  // It gets no pod of its own accord. A restore may still bring its pool; if not, it goes.
  if (const auto& runner = snapshot.runner; runner && runner->lost_pool && !runner->deleting) {
    const Timestamp due = runner->created + adoption_patience;
    return now >= due ? RunnerPlan{Action::delete_owner} : RunnerPlan{.changes_at = due};
  }
  if (!snapshot.pod) {
    return {without_pod(snapshot)};
  }
  if (!snapshot.is_ours()) {
    return {};
  }
  if (!snapshot.leaving_since() && !snapshot.pod->stopped) {
    return snapshot.source ? in_service(snapshot, settings, now) : RunnerPlan();
  }
  if (snapshot.standing.may_delete) {
    return take_down(snapshot, now);
  }
  return {status_is_behind(snapshot, settings) ? Action::mirror_status : Action::wait};
}

}  // namespace autoscaler::runners::summerwind
