#include "runners/scale_set/rules/runner_plan.h"

#include "runners/lifecycle/rules/life.h"

namespace autoscaler::runners::scale_set {
namespace {

Action while_it_leaves(const RunnerSnapshot& snapshot, Timestamp now) {
  const Pod* pod = snapshot.pod.get();
  const Standing& standing = snapshot.standing;
  const bool has_ended = pod == nullptr || has_stopped(*pod, now);
  // A pod has no finalizer, so one that has stopped stays until we know how it ended.
  if (pod != nullptr && !pod->deleting) {
    return standing.may_delete && (standing.may_release || !has_ended) ? Action::delete_pod
                                                                       : Action::wait;
  }
  if (!has_ended) {
    return Action::wait;
  }
  if (!snapshot.is_unregistered) {
    return pod == nullptr ? Action::unregister : Action::wait;
  }
  const Runner& runner = *snapshot.runner;
  return runner.has_finalizer(finalizer::runner) || runner.has_finalizer(finalizer::registration)
             ? Action::release
             : Action::wait;
}

}  // namespace

Action plan_runner(const RunnerSnapshot& snapshot, Timestamp now) {
  const bool must_go = snapshot.is_dismissed || snapshot.owner_is_deleted;
  if (!snapshot.runner) {
    return snapshot.is_starting && !must_go ? Action::start : Action::forget;
  }
  if (snapshot.runner->deleting) {
    return while_it_leaves(snapshot, now);
  }
  // Without one, the garbage collector would take the pod as soon as its owner was deleted.
  if (!snapshot.runner->has_finalizer(finalizer::runner)) {
    return Action::hold;
  }
  if (must_go) {
    return Action::retire;
  }
  if (!snapshot.pod) {
    return snapshot.is_starting ? Action::start : Action::retire;
  }
  return snapshot.pod->deleting || (snapshot.pod->stopped && snapshot.standing.may_release)
             ? Action::retire
             : Action::wait;
}

RunnerStatus status_for(const Runner& runner, const Pod* pod, const RunnerStatus& known) {
  RunnerStatus status = runner.status;
  status.phase = pod != nullptr && !pod->phase.empty() ? pod->phase : "Pending";
  status.ready = pod != nullptr && pod->started && !pod->stopped;
  status.message = known.message;
  if (pod != nullptr) {
    status.message = pod->stopped ? pod->ending : pod->trouble;
    status.id = pod->issued_id.value_or(status.id);
  } else if (known.id != github::RunnerId()) {
    status.id = known.id;
  }
  if (!known.job.id.empty()) {
    status.job = known.job;
  }
  return status;
}

void count_in(RunnerCounts& counts, const Runner& runner, const Pod* pod) {
  if (pod != nullptr && pod->stopped) {
    counts.failed += pod->exited || runner.deleting ? 0 : 1;
  } else if (pod != nullptr && pod->started) {
    ++counts.running;
  } else if (!runner.deleting) {
    ++counts.pending;
  }
}

}  // namespace autoscaler::runners::scale_set
