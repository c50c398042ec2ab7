#include "runners/scale_set/controllers/status_writer.h"

#include "k8s/patches.h"

namespace autoscaler::runners::scale_set {
namespace {

using k8s::Part;

constexpr std::size_t max_concurrent_writes = 4;
constexpr Duration set_delay = 1s;
constexpr Duration runner_delay = 5s;
constexpr Duration burst_gap = 100ms;
constexpr std::chrono::seconds longest_deferral = 1min;

k8s::StepResult unless_gone(const k8s::ApiResult<>& written) {
  return !written && written.error().not_found() ? k8s::Done{} : k8s::result_of(written);
}

}  // namespace

StatusWriter::StatusWriter(Parts parts, k8s::Gate& gate)
    : parts_(parts),
      sets_(parts.loop, {"write a scale set's status", max_concurrent_writes},
            std::bind_front(&StatusWriter::write_set, this)),
      revisions_(parts.loop, {"write an EphemeralRunnerSet", max_concurrent_writes},
                 std::bind_front(&StatusWriter::write_revision, this)),
      runners_(parts.loop, {"write a runner's status", max_concurrent_writes, "runner"},
               std::bind_front(&StatusWriter::write_runner, this)) {
  sets_.watches(parts.tracker.set_changed).gated_by(gate);
  revisions_.watches(parts.tracker.revision_changed).gated_by(gate);
  runners_.watches(parts.tracker.runner_changed).gated_by(gate);
}

std::optional<k8s::StepResult> StatusWriter::gather(DueTimes& times, const k8s::ObjectKey& key,
                                                    Duration delay) const {
  const auto due = times.try_emplace(key, parts_.loop.now() + delay).first;
  if (parts_.loop.now() < due->second) {
    return k8s::requeue_at(parts_.loop, due->second);
  }
  times.erase(due);
  return std::nullopt;
}

RunnerCounts StatusWriter::count(const std::set<k8s::ObjectKey>& runners) const {
  RunnerCounts counts;
  for (const k8s::ObjectKey& key : runners) {
    if (const RunnerPtr runner = parts_.inventory.runners.find(key)) {
      count_in(counts, *runner, parts_.inventory.pod_of(*runner).get());
    }
  }
  return counts;
}

Task<k8s::StepResult> StatusWriter::write_set(k8s::ObjectKey key) {
  if (const auto later = gather(sets_due_, key, set_delay)) {
    co_return *later;
  }
  const SetPtr set = parts_.inventory.sets.find(key);
  const Hearing* hearing = parts_.listeners.hearing(key);
  // With a session noted, the status is our own last word, and not the other listener's.
  const bool has_lost_it = set && hearing != nullptr && hearing->is_contested &&
                           !set->record.session.empty() && parts_.tracker.may_act_in(key.ns);
  if (!set || !(has_lost_it || parts_.tracker.is_in_charge_of(*set))) {
    co_return k8s::Done{};
  }
  for (const RevisionPtr& revision : parts_.inventory.revisions_of(*set)) {
    revisions_.add(revision->key);
  }
  const SetStatus status{hearing != nullptr && hearing->is_listening() ? "Running" : "Pending",
                         count(parts_.notes.sets[key].members)};
  if (status == set->status) {
    co_return k8s::Done{};
  }
  co_return unless_gone(co_await parts_.writer.patch(&parts_.inventory.sets, key,
                                                     set_status_patch(*set, status), Part::status));
}

Task<k8s::StepResult> StatusWriter::write_revision(k8s::ObjectKey key) {
  auto* store = &parts_.inventory.revisions;
  const RevisionPtr revision = store->find(key);
  const SetPtr set = revision ? parts_.inventory.set_of(*revision) : nullptr;
  if (!revision ||
      !(set ? parts_.tracker.is_in_charge_of(*set) : parts_.tracker.may_act_in(key.ns))) {
    revisions_due_.erase(key);
    co_return k8s::Done{};
  }
  const RevisionPtr current =
      set ? parts_.inventory.revision_for(*set, parts_.tracker.version_of(*set)) : nullptr;
  const bool is_outdated = set && (set->deleting || (current && current != revision));
  const auto& runners = parts_.inventory.runners_of(*revision);
  if (runners.empty() && revision->deleting) {
    const bool is_held =
        revision->has_finalizer(finalizer::runner) || revision->has_finalizer(finalizer::revision);
    if (!is_held) {
      co_return k8s::Done{};
    }
    co_return unless_gone(co_await parts_.writer.patch(
        store, key, remove_finalizers(*revision, {finalizer::runner, finalizer::revision})));
  }
  if (runners.empty() && is_outdated) {
    co_return k8s::result_of(co_await parts_.writer.remove(store, *revision, {}));
  }
  if (const auto later = gather(revisions_due_, key, set_delay)) {
    co_return *later;
  }
  const SetStatus status{"Running", count(runners)};
  int replicas = is_outdated ? 0 : revision->replicas;
  if (current == revision && !is_outdated) {
    replicas = parts_.notes.sets[set->key].wanted.value_or(replicas);
  }
  k8s::ApiResult<> written = Ok{};
  if (replicas != revision->replicas) {
    written = co_await parts_.writer.patch(store, key, replicas_patch(*revision, replicas));
  }
  if (written && status != revision->status) {
    written = co_await parts_.writer.patch(store, key, revision_status_patch(*revision, status),
                                           Part::status);
  }
  co_return unless_gone(written);
}

Task<k8s::StepResult> StatusWriter::write_runner(k8s::ObjectKey key) {
  const RunnerPtr runner = parts_.inventory.runners.find(key);
  const RunnerNote* note = parts_.tracker.find(key);
  // What has stopped is about to go.
  if (!runner || note == nullptr || note->member.has_stopped ||
      !parts_.tracker.may_act_in(key.ns)) {
    runners_due_.erase(key);
    co_return k8s::Done{};
  }
  const RunnerStatus status =
      status_for(*runner, parts_.inventory.pod_of(*runner).get(), note->known);
  const SetPtr set = note->set ? parts_.inventory.sets.find(*note->set) : nullptr;
  if (status == runner->status || (set && !parts_.tracker.is_in_charge_of(*set))) {
    runners_due_.erase(key);
    co_return k8s::Done{};
  }
  // In a burst, the API server's time is better spent on the pods that jobs wait for.
  if (set && parts_.loop.now() < parts_.notes.sets[set->key].last_pod_made + burst_gap &&
      parts_.loop.timestamp() < runner->created + longest_deferral && runners_due_.contains(key)) {
    co_return k8s::Later{set_delay};
  }
  const Duration delay = std::min(runner_delay, parts_.settings.life.sync_period);
  if (const auto later = gather(runners_due_, key, delay)) {
    co_return *later;
  }
  co_return unless_gone(co_await parts_.writer.patch(
      &parts_.inventory.runners, key, runner_status_patch(*runner, status), Part::status));
}

}  // namespace autoscaler::runners::scale_set
