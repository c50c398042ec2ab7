#include "runners/scale_set/controllers/runner_controller.h"

#include "common/log.h"
#include "k8s/patches.h"
#include "runners/lifecycle/linked.h"

namespace autoscaler::runners::scale_set {
namespace {

constexpr std::size_t max_concurrent_steps = 32;
constexpr Duration removal_interval = 10s;

// GitHub calls a runner busy until it notices that it has gone, which takes minutes.
constexpr std::chrono::seconds busy_patience = 15min;

const std::vector<std::string> runner_finalizers{finalizer::runner, finalizer::registration};

std::optional<PoolId> pool_of(const RunnerNote* note) {
  return note != nullptr && note->set ? std::optional(pool_id(*note->set)) : std::nullopt;
}

}  // namespace

RunnerController::RunnerController(Parts parts)
    : parts_(parts),
      starter_(parts),
      queues_(parts.loop, std::bind_front(&RunnerController::step, this),
              {"write a runner's objects", max_concurrent_steps, "runner"}) {
  parts.tracker.runner_changed.subscribe(std::bind_front(&RunnerController::on_change, this));
}

void RunnerController::on_change(const k8s::ObjectKey& key) {
  if (const RunnerNote* note = parts_.tracker.find(key)) {
    queues_.add(note->endpoint->registration(), key);
  }
}

// One that has been deleted is seen off even while another controller holds its set's session.
bool RunnerController::is_ours(const RunnerSnapshot& snapshot, const k8s::ObjectKey& key) const {
  const RunnerNote* note = parts_.tracker.find(key);
  const SetPtr set =
      note != nullptr && note->set ? parts_.inventory.sets.find(*note->set) : nullptr;
  return !set || (snapshot.runner && snapshot.runner->deleting)
             ? parts_.tracker.may_act_in(key.ns)
             : parts_.tracker.is_in_charge_of(*set);
}

Task<k8s::StepResult> RunnerController::step(k8s::ObjectKey key) {
  if (!parts_.tracker.ready()) {
    co_return k8s::Done{};
  }
  RunnerSnapshot snapshot = parts_.tracker.snapshot(key);
  const Action action = plan_runner(snapshot, parts_.loop.timestamp());
  if (action != Action::forget && !is_ours(snapshot, key)) {
    co_return k8s::Done{};
  }
  co_return co_await act(action, key, std::move(snapshot));
}

Task<k8s::StepResult> RunnerController::act(Action action, k8s::ObjectKey key,
                                            RunnerSnapshot snapshot) {
  k8s::Writer& writer = parts_.writer;
  k8s::ApiResult<> written = Ok{};
  switch (action) {
    case Action::wait:
      break;
    case Action::start:
      co_return co_await starter_.start(key);
    case Action::hold:
      written = co_await writer.patch(&parts_.inventory.runners, key,
                                      add_finalizers(*snapshot.runner, runner_finalizers));
      break;
    case Action::retire:
      written = co_await retire(snapshot.runner);
      break;
    case Action::delete_pod:
      written = co_await writer.remove(&parts_.inventory.pods, *snapshot.pod, {});
      break;
    case Action::unregister:
      co_return co_await unregister(snapshot.runner);
    case Action::release:
      written = co_await release(snapshot.runner);
      break;
    case Action::forget:
      parts_.tracker.forget(key);
      break;
  }
  if (!written && written.error().forbidden()) {
    parts_.events.warning_unlogged(pool_of(parts_.tracker.find(key)), Reason::deletion_waits,
                                   "a runner cannot be removed: " + written.error().message);
  }
  co_return !written && written.error().not_found() ? k8s::Done{} : k8s::result_of(written);
}

k8s::Writer::Written RunnerController::retire(RunnerPtr runner) {
  auto removed = co_await parts_.writer.remove(&parts_.inventory.runners, *runner, {});
  if (const RunnerNote* note = parts_.tracker.find(runner->key);
      removed && note != nullptr && !note->dismissal.empty()) {
    parts_.events.normal(
        pool_of(note), Reason::runner_retired,
        fmt::format("{} leaves once it is idle: {}", runner->key.name.str(), note->dismissal));
  }
  co_return removed;
}

// It has no pod, so no job is at stake, and GitHub drops an offline runner in time.
Task<k8s::StepResult> RunnerController::unregister(RunnerPtr runner) {
  const k8s::ObjectKey& key = runner->key;
  const auto connection = co_await parts_.connections.connect_to_remove(runner->endpoint);
  github::ServiceResult<> removed =
      github::ServiceError{.message = connection ? "" : connection.error().message};
  if (connection) {
    removed = co_await (*connection)
                  ->service.remove_runner_named(runner->made_from.set_id,
                                                github::RunnerName(key.name.str()));
  }
  if (!removed) {
    const Duration period = parts_.settings.life.sync_period;
    const bool may_pass =
        connection && (!removed.error().is_refusal() ||
                       removed.error().cause == github::ServiceError::Cause::runner_is_busy);
    const Duration patience = may_pass ? busy_patience : period;
    if (parts_.loop.wall_now() < runner->deleted.value_or(runner->created) + patience &&
        !parts_.manager.terminating().has(key.ns)) {
      co_return k8s::Later{std::min(removal_interval, period)};
    }
    log::warn("leaving a stopped runner for GitHub to remove",
              {{"runner", key.str()}, {"cause", removed.error().message}});
  }
  if (RunnerNote* note = parts_.tracker.find(key)) {
    note->is_unregistered = true;
  }
  co_return k8s::Later{};
}

// Its Secret goes with it, by the garbage collector.
k8s::Writer::Written RunnerController::release(RunnerPtr runner) {
  // The API server marks a pod and then removes it, and stops between if its caller is killed.
  constexpr std::chrono::seconds usual_deletion = 2s;
  if (const PodPtr pod = parts_.inventory.pod_of(*runner);
      pod && pod->deleted && *pod->deleted + usual_deletion <= parts_.loop.timestamp()) {
    if (auto removed = co_await parts_.writer.remove(&parts_.inventory.pods, *pod, {}); !removed) {
      co_return removed;
    }
  }
  if (runner->has_hooks) {
    auto removed =
        co_await remove_linked(&parts_.manager.kubernetes(), &parts_.writer, runner->key);
    if (!removed && !removed.error().is_refusal()) {
      co_return removed;
    }
  }
  co_return co_await parts_.writer.patch(&parts_.inventory.runners, runner->key,
                                         remove_finalizers(*runner, runner_finalizers));
}

}  // namespace autoscaler::runners::scale_set
