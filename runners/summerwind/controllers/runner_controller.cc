#include "runners/summerwind/controllers/runner_controller.h"

#include "runners/summerwind/render/manifests.h"
#include "runners/summerwind/rules/failures.h"
#include "runners/summerwind/rules/status_plan.h"

namespace autoscaler::runners::summerwind {
namespace {

using json::Object;

constexpr std::size_t max_concurrent_steps = 16;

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
  const RunnerPlan plan = plan_runner(snapshot, parts_.settings, parts_.loop.timestamp());
  if (plan.action == Action::start) {
    co_return co_await parts_.starter.start(key, snapshot);
  }
  if (plan.action == Action::renew_token) {
    co_return co_await parts_.starter.renew_token(key, snapshot);
  }
  if (auto writing = write(plan.action, key, snapshot)) {
    co_return k8s::result_of(co_await std::move(*writing));
  }
  note_down(plan.action, key, snapshot);
  co_return k8s::requeue_at(parts_.loop, plan.changes_at);
}

void RunnerController::note_down(Action action, const k8s::ObjectKey& key,
                                 const RunnerSnapshot& snapshot) {
  switch (action) {
    case Action::look_for_it:
      parts_.runner_lists.ask(*snapshot.pod->registration, [this, key] { controller_.add(key); });
      break;
    case Action::report_stuck:
      if (RunnerNote& note = parts_.tracker.note(key);
          !std::exchange(note.pod.reported_stuck, true)) {
        parts_.events.warning(
            note.pool, Reason::runner_not_starting,
            fmt::format("{} has not started after {}: {}", key.name.str(),
                        format_age(parts_.loop.timestamp() - snapshot.pod->created),
                        snapshot.pod->trouble));
      }
      break;
    case Action::give_up_on_registration:
      give_up_on_registration(key, snapshot);
      break;
    case Action::unregister:
      parts_.unregistrar.add(key);
      break;
    case Action::forget:
      parts_.tracker.forget(key);
      break;
    default:
      break;
  }
}

std::optional<k8s::Writer::Written> RunnerController::write(Action action,
                                                            const k8s::ObjectKey& key,
                                                            const RunnerSnapshot& snapshot) {
  k8s::Writer& writer = parts_.writer;
  Inventory& objects = parts_.inventory;
  const Pod* pod = snapshot.pod.get();
  switch (action) {
    case Action::hold_runner:
      return writer.patch(&objects.runners, key,
                          add_finalizers(*snapshot.runner, {finalizer::runner}));
    case Action::hold_pod:
      return writer.patch(&objects.pods, key, add_finalizers(*pod, pod_finalizers(pod->has_hooks)));
    case Action::mirror_status:
      return writer.patch(&objects.runners, key, status_patch(pod->status), k8s::Part::status);
    case Action::record_id:
      return writer.patch(
          &objects.pods, key,
          annotate(*pod, annotation::id, std::to_string(snapshot.sighting->runner->id.value())));
    case Action::retire:
      return retire(snapshot);
    case Action::delete_owner:
      return delete_owner(key, snapshot);
    case Action::delete_pod:
      // One that has started since we looked must unregister first.
      return writer.remove(&objects.pods, *pod, {.only_this_version = !pod->started});
    case Action::release_pod:
      return release_pod(snapshot);
    case Action::force_pod:
      return writer.remove(&objects.pods, *pod, {.without_grace = true});
    case Action::delete_secret:
      return writer.remove(&objects.secrets, *snapshot.secret, {});
    case Action::release_claims:
      return parts_.sweeper.release_claims(key, snapshot);
    case Action::release_runner:
      return writer.patch(&objects.runners, key,
                          remove_finalizers(*snapshot.runner, {finalizer::runner}));
    default:
      return std::nullopt;
  }
}

void RunnerController::give_up_on_registration(const k8s::ObjectKey& key,
                                               const RunnerSnapshot& snapshot) {
  const Pod& pod = *snapshot.pod;
  const auto pool = parts_.tracker.note(key).pool;
  parts_.events.warning(
      pool, Reason::never_registered,
      fmt::format("{} is replaced: {} after it started, GitHub {} \"{}\" in {}. {}", key.name.str(),
                  format_age(parts_.loop.timestamp() - *pod.started),
                  snapshot.sighting->runner ? "has only an offline runner" : "has no runner",
                  pod.runner_name.str(), scaling::format_scope(pod.registration->scope),
                  registration_advice));
  parts_.tracker.dismiss(key, "it never registered");
}

k8s::Writer::Written RunnerController::retire(RunnerSnapshot snapshot) {
  const Pod& pod = *snapshot.pod;
  const RunnerNote note = parts_.tracker.note(pod.key);
  auto written = co_await parts_.writer.patch(
      &parts_.inventory.pods, pod.key,
      annotate(pod, annotation::retired, format_timestamp(parts_.loop.timestamp())));
  if (written && pod.is_running() && pod.runner_name.empty()) {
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
  // Someone's own Runner gets another pod, which replaces the registration.
  const bool is_replaced = snapshot.runner && !snapshot.runner->deleting;
  if (snapshot.source && pod.started && !pod.unregistered && !is_replaced &&
      !parts_.tracker.note(pod.key).pod.unregistered_itself) {
    parts_.unregistrar.add_stopped(pod);
  }
  co_return co_await parts_.writer.patch(&parts_.inventory.pods, pod.key,
                                         remove_finalizers(pod, pod_finalizers(true)));
}

}  // namespace autoscaler::runners::summerwind
