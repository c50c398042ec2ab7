#include "runners/summerwind/controllers/unregistrar.h"

#include "common/log.h"
#include "runners/summerwind/render/manifests.h"

namespace autoscaler::runners::summerwind {
namespace {

using github::Removal;

constexpr std::size_t max_concurrent_calls = 4;
constexpr Duration registering_interval = 10s;
constexpr Duration leftover_patience = 1h;

}  // namespace

Unregistrar::Unregistrar(Parts parts, k8s::Gate& gate)
    : parts_(parts),
      live_(parts.loop, {"unregister a runner", max_concurrent_calls, "runner"},
            std::bind_front(&Unregistrar::step, this)),
      stopped_(parts.loop, {"unregister a runner", max_concurrent_calls, "runner"},
               std::bind_front(&Unregistrar::step_stopped, this)) {
  live_.gated_by(gate);
}

void Unregistrar::add_stopped(const Pod& pod) {
  if (pod.registration && !pod.runner_name.empty() &&
      leftovers_.try_emplace(pod.key, Leftover{pod, parts_.loop.now() + leftover_patience})
          .second) {
    stopped_.add(pod.key);
  }
}

Task<k8s::StepResult> Unregistrar::step(k8s::ObjectKey key) {
  const RunnerSnapshot snapshot = parts_.tracker.snapshot(key);
  if (!parts_.tracker.ready() ||
      plan_runner(snapshot, parts_.settings, parts_.loop.timestamp()).action !=
          Action::unregister) {
    co_return k8s::Done{};
  }
  if (const MonoTime next = parts_.tracker.note(key).pod.next_removal; parts_.loop.now() < next) {
    co_return k8s::requeue_at(parts_.loop, next);
  }
  const Pod& pod = *snapshot.pod;
  const auto removal = co_await remove(pod);
  if (!parts_.inventory.pods.find(key)) {
    co_return k8s::Done{};
  }
  const Duration period = parts_.access.poll_period();
  RunnerNote& note = parts_.tracker.note(key);
  if (!removal) {
    parts_.events.warning(note.pool, Reason::failed_unregister,
                          "runners stay until GitHub lets them go: " + removal.error().message);
    co_return retry(key, std::min(period, note.pod.removal_backoff.next()));
  }
  // It may register and take a job at any moment, so its absence proves nothing yet.
  if (*removal == Removal::absent && !pod.id && !snapshot.had_job &&
      parts_.loop.timestamp() < registration_deadline(pod, parts_.settings)) {
    co_return retry(key, std::min(period, registering_interval));
  }
  if (*removal != Removal::busy) {
    co_return k8s::result_of(co_await parts_.writer.patch(
        &parts_.inventory.pods, key,
        annotate(pod, annotation::unregistered, format_timestamp(parts_.loop.timestamp()))));
  }
  const k8s::StepResult later = retry(key, period);
  if (pod.refused_removal) {
    co_return later;
  }
  parts_.events.normal(note.pool, Reason::waiting_for_job,
                       key.name.str() + " is busy, and is left to finish");
  const auto written = co_await parts_.writer.patch(
      &parts_.inventory.pods, key, annotate(pod, annotation::refused, "it is running a job"));
  co_return written ? later : written.error();
}

Task<k8s::StepResult> Unregistrar::step_stopped(k8s::ObjectKey key) {
  Leftover& leftover = leftovers_.at(key);
  // A new pod of its name will have replaced the registration with its own.
  const auto successor = parts_.inventory.pods.find(key);
  if (!successor || successor->uid == leftover.pod.uid) {
    // GitHub calls a runner busy until it notices that it has gone.
    if (const auto removal = co_await remove(leftover.pod); !removal || *removal == Removal::busy) {
      if (parts_.loop.now() < leftover.give_up) {
        co_return k8s::Later{std::min(parts_.access.poll_period(), leftover.backoff.next())};
      }
      log::warn(
          "leaving a stopped runner for GitHub to remove",
          {{"runner", key.str()}, {"cause", removal ? "it is busy" : removal.error().message}});
    }
  }
  leftovers_.erase(key);
  co_return k8s::Done{};
}

Task<Result<Removal>> Unregistrar::remove(Pod pod) {
  const auto account = co_await parts_.access.open(*pod.registration);
  if (!account) {
    co_return account.error();
  }
  const auto removal = co_await github::remove_runner(&(*account)->client, pod.registration->scope,
                                                      pod.runner_name, pod.id);
  co_return removal ? Result<Removal>(*removal) : Error{removal.error().message};
}

k8s::StepResult Unregistrar::retry(const k8s::ObjectKey& key, Duration delay) {
  parts_.tracker.note(key).pod.next_removal = parts_.loop.now() + delay;
  return k8s::Later{delay};
}

}  // namespace autoscaler::runners::summerwind
