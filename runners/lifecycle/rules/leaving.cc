#include "runners/lifecycle/rules/leaving.h"

namespace autoscaler::runners {
namespace {

using Step = Departure::Step;

// Its id is known, so no list need show that it is there. One only tells why it exited with 0.
Step after_it_stopped_with_id(const Life& life, const LifeSettings& settings) {
  const Readings& fresh = life.fresh;
  const bool exited = life.pod->exited.has_value();
  if (!life.can_ask() || life.marks.unregistered || life.removal_met_nothing ||
      (exited && life.marks.job_ended)) {
    return Step::done;
  }
  if (life.removal_failed) {
    return Step::hand_over;
  }
  const bool awaits_list =
      fresh.state == Listed::unknown ||
      (fresh.is_registered() && !fresh.agree_on(fresh.state, settings.list_gap()));
  return exited && !fresh.failed && awaits_list ? Step::list : Step::remove;
}

Step after_it_stopped(const Life& life, const LifeSettings& settings) {
  const RunnerPod& pod = *life.pod;
  const Readings& fresh = life.fresh;
  if (!life.can_ask() || !pod.is_bound() || (life.marks.unregistered && life.marks.id) ||
      life.removal_met_nothing) {
    return Step::done;
  }
  // An ephemeral runner that exits after its job has been unregistered by GitHub. One that
  // crashes ends its job too, but only afterwards.
  const bool ended_well = life.marks.job_ended && life.marks.job_ended < pod.exited;
  if (fresh.failed) {
    return ended_well ? Step::done : Step::hand_over;
  }
  if (fresh.state == Listed::unknown) {
    return Step::list;
  }
  const bool is_confirmed = fresh.agree_on(fresh.state, settings.list_gap());
  if (!fresh.is_registered()) {
    return is_confirmed || ended_well || life.has_successor || (!pod.started && !life.marks.id)
               ? Step::done
               : Step::list;
  }
  if (life.has_namesake) {
    return Step::done;
  }
  // What is left shows why it exited, unless the list is only late.
  if (pod.exited && !is_confirmed) {
    return Step::list;
  }
  // GitHub calls a runner busy until it notices that it has gone, which takes minutes.
  return fresh.state == Listed::busy || life.removal_failed ? Step::hand_over : Step::remove;
}

Departure while_it_runs(const Life& life, const LifeSettings& settings, Timestamp now) {
  const RunnerPod& pod = *life.pod;
  if (is_busy(life)) {
    return {};
  }
  if (life.marks.unregistered) {
    // One that was only missing may register at any moment, so that news must not be old.
    constexpr std::chrono::seconds shelf_life = 5s;
    if (!life.marks.id && life.can_ask() && !pod.deleting &&
        now > life.fresh.answered + shelf_life) {
      return {Step::list};
    }
    // Going by the pod's own mark, so that a restart takes up where this left off.
    // One that was only missing is looked for once more after it has stopped. So is one that may
    // restart, since its removal makes it exit, and it may register again before it is killed.
    return {life.marks.id && pod.marks.unregistered && pod.exits == 0 && !pod.may_restart
                ? Step::done
                : Step::wait,
            pod.marks.unregistered};
  }
  if (!life.can_ask()) {
    // It stays until it exits, unless its kubelet says why it cannot start.
    return {.may_delete = !pod.started && pod.cannot_start};
  }
  const Readings& fresh = life.fresh;
  const bool can_list = !fresh.failed && (fresh.state != Listed::no_such_scope || life.is_deleted);
  // The list goes first, since it tells of every busy runner in one call.
  const bool has_looked = pod.issued_id || fresh.failed || fresh.state >= Listed::absent;
  const auto id = life.known_id() ? life.known_id() : fresh.id;
  // What is offline under its name may be from before its restart, and be about to be replaced.
  const bool is_too_early = pod.restarts > 0 && !life.known_id() &&
                            fresh.state == Listed::offline && has_just_started(life, settings);
  if (id && has_looked && !is_too_early && (!life.removal_met_nothing || fresh.is_registered())) {
    return {.step = Step::remove, .id = id};
  }
  return {can_list ? Step::list : Step::wait};
}

}  // namespace

Departure departure_of(const Life& life, const LifeSettings& settings, Timestamp now) {
  const RunnerPod& pod = *life.pod;
  if (has_stopped(pod, now) && pod.issued_id) {
    return {after_it_stopped_with_id(life, settings), true, pod.issued_id};
  }
  if (has_stopped(pod, now)) {
    return {after_it_stopped(life, settings), true, life.fresh.id};
  }
  // Any pod that is bound may hold a job, whatever its status says: a kubelet shows every container
  // as being created until the last image is pulled and the last postStart hook has ended.
  // A persistent runner may go from job to job, so no time proves that its present one is over.
  const Timestamp give_up =
      std::max(life.leaving_since, life.marks.busy_since).value_or(now) + longest_job;
  const bool is_overdue =
      now >= give_up && (pod.ephemeral || (!life.job && life.readings.state != Listed::busy));
  if (!life.may_be_registered() || is_overdue) {
    return {Step::done, true};
  }
  Departure departure = while_it_runs(life, settings, now);
  if (pod.deleted || now < give_up) {
    keep_earliest(departure.changes_at, pod.deleted ? *pod.deleted + node_patience : give_up);
  }
  return departure;
}

}  // namespace autoscaler::runners
