#include "runners/scale_set/controllers/starter.h"

#include "runners/lifecycle/rules/quota.h"

namespace autoscaler::runners::scale_set {
namespace {

constexpr Duration watch_patience = 1s;
constexpr Duration terminating_interval = 5s;

// GitHub does not say how long a config lasts.
constexpr Duration longest_start = 10min;

}  // namespace

Task<k8s::StepResult> Starter::start(k8s::ObjectKey key) {
  const RunnerNote& note = *parts_.tracker.find(key);
  const Order order{key, parts_.inventory.sets.find(note.set.value_or(key)), note.start};
  if (!order.set || order.set->hash != note.made_from.hash) {
    parts_.tracker.dismiss(key, "its template has changed");
    co_return k8s::Done{};
  }
  if (parts_.manager.terminating().has(key.ns)) {
    co_return k8s::Later{terminating_interval};
  }
  const MonoTime now = parts_.loop.now();
  if (order.progress->has_object && now > order.progress->ordered + longest_start) {
    parts_.tracker.dismiss(key, "it has got no pod");
    co_return k8s::Done{};
  }
  const MonoTime until = std::max(parts_.notes.sets[order.set->key].refused_until,
                                  parts_.lifecycle.judge().paused_until(pool_id(order.set->key)));
  if (now < until) {
    co_return k8s::requeue_at(parts_.loop, until);
  }
  co_return co_await make(order);
}

// A change that ends it brings another step.
bool Starter::stands(const Order& order) const {
  const RunnerNote* note = parts_.tracker.find(order.key);
  return note != nullptr && note->start == order.progress && !note->member.is_leaving &&
         parts_.tracker.may_act_in(order.key.ns);
}

Task<k8s::StepResult> Starter::make(Order order) {
  const k8s::ObjectKey& key = order.key;
  Start& progress = *order.progress;
  const Manifests manifests(*order.set, parts_.settings);
  const auto connection = co_await parts_.connections.connect(order.set->endpoint);
  if (!connection) {
    co_return pause(order, connection.error().message);
  }
  if (!progress.has_object && stands(order)) {
    const auto created = co_await parts_.writer.create(
        &parts_.inventory.runners, key, manifests.runner(key.name, *progress.parent));
    if (!created) {
      co_return refused(order, "EphemeralRunner", created.error());
    }
  }
  const RunnerPtr runner = parts_.inventory.runners.find(key);
  if (!runner || !stands(order)) {
    co_return k8s::Later{watch_patience};
  }
  if (!progress.admission) {
    if (const HeldUp held_up = co_await admit(order, *connection, manifests.work_folder())) {
      co_return *held_up;
    }
  }
  const Manifests::Admission admission = progress.admission.value();
  if (!progress.has_secret) {
    const auto created = co_await parts_.writer.create(k8s::secret_resource, key.ns,
                                                       manifests.secret(*runner, admission));
    // It is then our own, from a try whose reply was lost.
    if (!created && !created.error().already_exists) {
      co_return refused(order, "Secret", created.error());
    }
    progress.has_secret = true;
  }
  if (!stands(order)) {
    co_return k8s::Done{};
  }
  if (const auto created = co_await parts_.writer.create(&parts_.inventory.pods, key,
                                                         manifests.pod(*runner, admission));
      !created) {
    co_return refused(order, "pod", created.error());
  }
  SetNote& set = parts_.notes.sets[order.set->key];
  set.last_pod_made = parts_.loop.now();
  set.refusal.clear();
  set.refusals.reset();
  parts_.events.normal(pool_id(order.set->key), Reason::runner_created,
                       "created the pod " + key.name.str());
  co_return k8s::Later{watch_patience};
}

Task<Starter::HeldUp> Starter::admit(Order order, ConnectionPtr connection,
                                     std::string work_folder) {
  parts_.tracker.find(order.key)->is_unregistered = false;
  const auto issued = co_await connection->service.issue_runner(
      order.progress->parent->version_of_runners.set_id, github::RunnerName(order.key.name.str()),
      std::move(work_folder));
  if (!issued) {
    co_return pause(order, "cannot register a runner: " + issued.error().message,
                    issued.error().retry_after);
  }
  order.progress->admission = {issued->id, issued->config,
                               connection->route.proxies.value_or(http::Route::Proxies())};
  if (!stands(order)) {
    co_return k8s::Done{};
  }
  parts_.tracker.find(order.key)->known.id = issued->id;
  co_return std::nullopt;
}

k8s::StepResult Starter::refused(const Order& order, std::string_view what,
                                 const k8s::ApiError& error) {
  if (error.already_exists || parts_.manager.terminating().learn(order.key.ns, error)) {
    return k8s::Later{watch_patience};
  }
  const std::string cause = fmt::format("cannot create a runner's {}: {}", what, error.message);
  if (!error.is_refusal()) {
    // As when an admission webhook is down. That may pass at any moment, so the queue retries it.
    if (error.status / 100 == 5) {
      parts_.events.warning_unlogged(pool_id(order.set->key), Reason::failed_create, cause);
    }
    return error;
  }
  if (RunnerNote* note = parts_.tracker.find(order.key)) {
    note->lacks_room = would_fit_an_emptier_quota(error.message);
  }
  return pause(order, cause);
}

k8s::StepResult Starter::pause(const Order& order, const std::string& cause, Duration least) {
  if (!stands(order)) {
    return k8s::Done{};
  }
  SetNote& set = parts_.notes.sets[order.set->key];
  if (parts_.loop.now() >= set.refused_until) {
    set.refusal = cause;
    set.refused_until = parts_.loop.now() + std::max(set.refusals.next(), least);
    parts_.events.warning(pool_id(order.set->key), Reason::failed_create, cause);
  }
  parts_.tracker.find(order.key)->known.message = printable(cause, 400);
  parts_.tracker.review(order.key);
  return k8s::requeue_at(parts_.loop, set.refused_until);
}

}  // namespace autoscaler::runners::scale_set
