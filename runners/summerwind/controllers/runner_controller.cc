#include "runners/summerwind/controllers/runner_controller.h"

#include "runners/summerwind/render/manifests.h"

namespace autoscaler::runners::summerwind {
namespace {

using json::Object;

constexpr std::size_t max_concurrent_steps = 16;

Task<k8s::StepResult> outcome_of(k8s::Writer::Written writing) {
  co_return k8s::result_of(co_await std::move(writing));
}

Task<k8s::StepResult> at_once(k8s::StepResult result) {
  co_return result;
}

}  // namespace

RunnerController::RunnerController(Parts parts, k8s::Gate& gate)
    : parts_(parts),
      controller_(parts.loop, {"write a runner's objects", max_concurrent_steps, "runner"},
                  std::bind_front(&RunnerController::step, this)) {
  controller_.watches(parts.tracker.runner_changed).gated_by(gate);
}

Task<k8s::StepResult> RunnerController::step(k8s::ObjectKey key) {
  if (!parts_.tracker.ready()) {
    co_return k8s::Done{};
  }
  const RunnerSnapshot snapshot = parts_.tracker.snapshot(key);
  co_return co_await act(plan_runner(snapshot, parts_.settings, parts_.loop.timestamp()), key,
                         snapshot);
}

Task<k8s::StepResult> RunnerController::act(const RunnerPlan& plan, const k8s::ObjectKey& key,
                                            const RunnerSnapshot& snapshot) {
  k8s::Writer& writer = parts_.writer;
  Inventory& objects = parts_.inventory;
  const Pod* pod = snapshot.pod.get();
  switch (plan.action) {
    case Action::wait:
      break;
    case Action::start:
      return parts_.starter.start(key, snapshot);
    case Action::renew_token:
      return parts_.starter.renew_token(key, snapshot);
    case Action::adopt_pod:
      return outcome_of(
          writer.patch(&objects.pods, key,
                       pod_adoption_patch(*pod, snapshot.adopter->as_owner(kinds::runner),
                                          parts_.loop.timestamp())));
    case Action::give_up_volumes:
      parts_.volumes.withhold(snapshot);
      parts_.tracker.dismiss(key, "no node that can reach its volume has room for it");
      break;
    case Action::hold_runner:
      return outcome_of(writer.patch(&objects.runners, key,
                                     add_finalizers(*snapshot.runner, {finalizer::runner})));
    case Action::hold_pod:
      return outcome_of(
          writer.patch(&objects.pods, key, add_finalizers(*pod, pod_finalizers(pod->has_hooks))));
    case Action::mirror_status:
      return outcome_of(
          writer.patch(&objects.runners, key, status_patch(pod->status), k8s::Part::status));
    case Action::mark_claims:
      return outcome_of(parts_.sweeper.mark_claims(snapshot));
    case Action::retire:
      return outcome_of(retire(snapshot));
    case Action::delete_owner:
      return outcome_of(delete_owner(key, snapshot));
    case Action::delete_pod:
      // One that has got a node since we looked must unregister first.
      return outcome_of(
          writer.remove(&objects.pods, *pod, {.only_this_version = !pod->is_bound()}));
    case Action::release_pod:
      return outcome_of(release_pod(snapshot));
    case Action::force_pod:
      return outcome_of(writer.remove(&objects.pods, *pod, {.grace_period = 0s}));
    case Action::delete_secret:
      parts_.registrar.withdraw(key, *snapshot.secret);
      return outcome_of(writer.remove(&objects.secrets, *snapshot.secret, {}));
    case Action::release_claims:
      return outcome_of(parts_.sweeper.release_claims(key, snapshot));
    case Action::release_runner:
      return outcome_of(writer.patch(&objects.runners, key,
                                     remove_finalizers(*snapshot.runner, {finalizer::runner})));
    case Action::forget:
      parts_.registrar.withdraw(key);
      parts_.tracker.forget(key);
      break;
  }
  return at_once(k8s::requeue_at(parts_.loop, plan.changes_at));
}

k8s::Writer::Written RunnerController::retire(RunnerSnapshot snapshot) {
  const Pod& pod = *snapshot.pod;
  const RunnerNote note = parts_.tracker.note(pod.key);
  auto written = co_await parts_.writer.patch(
      &parts_.inventory.pods, pod.key,
      annotate(pod, mark::retired, format_timestamp(parts_.loop.timestamp())));
  if (written && pod.started && !pod.stopped && pod.runner_name.empty()) {
    parts_.events.warning(
        note.pool, Reason::failed_unregister,
        pod.key.name.str() + " stays until it exits, since its pod does not show its RUNNER_NAME");
  } else if (written) {
    parts_.events.normal(
        note.pool, Reason::runner_retired,
        fmt::format("{} leaves once it is idle: {}", pod.key.name.str(), note.dismissal));
  }
  co_return written;
}

k8s::Writer::Written RunnerController::delete_owner(k8s::ObjectKey key, RunnerSnapshot snapshot) {
  if (!snapshot.pod) {
    // If the pod has only lost its label, this brings it back into sight and spares its job.
    auto labelled = co_await parts_.writer.patch(
        k8s::pod_resource, key,
        Object{{"metadata", Object{{"labels", Object{{label::runner, ""}}}}}});
    if (labelled || !labelled.error().not_found()) {
      co_return labelled;
    }
  }
  co_return co_await (
      snapshot.stateful_set
          ? parts_.writer.remove(&parts_.inventory.stateful_sets, *snapshot.stateful_set, {})
          : parts_.writer.remove(&parts_.inventory.runners, *snapshot.runner, {}));
}

k8s::Writer::Written RunnerController::release_pod(RunnerSnapshot snapshot) {
  const Pod& pod = *snapshot.pod;
  if (pod.has_finalizer(finalizer::linked) && pod.deleted > parts_.loop.timestamp() - longest_job) {
    if (auto removed = co_await parts_.sweeper.remove_linked(pod.key); !removed) {
      co_return removed;
    }
  }
  co_return co_await parts_.writer.patch(&parts_.inventory.pods, pod.key,
                                         remove_finalizers(pod, pod_finalizers(true)));
}

}  // namespace autoscaler::runners::summerwind
