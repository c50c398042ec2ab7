#include "runners/lifecycle/rules/life.h"

namespace autoscaler::runners {
namespace {

bool is_busy(const Life& life, const Marks& marks) {
  return life.job || life.readings.state == Listed::busy || (marks.busy_since && !marks.job_ended);
}

bool is_confirmed_idle(const Life& life, const LifeSettings& settings) {
  const Readings& readings = life.readings;
  // A scope that answers 404 may only be hidden from us, so it takes a deletion to go by that.
  const Listed least = life.is_deleted ? Listed::no_such_scope : Listed::absent;
  // GitHub's word that the job is over is as good as the first of the two readings.
  return (life.job_is_finished && readings.state == Listed::idle) ||
         (readings.state >= least && readings.agree_on(readings.state, settings.sync_period));
}

// GitHub's flag can read false in mid-job, but it unlists an ephemeral runner only afterwards.
bool is_job_over(const Life& life, const LifeSettings& settings) {
  // GitHub fails a job much sooner than this when it loses touch with its runner.
  constexpr Duration longest_silence = 30min;
  const Readings& readings = life.readings;
  return life.job_is_finished || readings.agree_on(Listed::offline, longest_silence) ||
         readings.agree_on(Listed::absent, settings.offline_patience()) ||
         (life.is_deleted && readings.agree_on(Listed::no_such_scope, settings.offline_patience()));
}

void note_job(Marks& marks, const Life& life, const LifeSettings& settings, Timestamp now) {
  if (life.job) {
    marks.job = life.job->id;
    marks.job_ended.reset();
  }
  if (life.job || life.readings.state == Listed::busy) {
    if (!life.job && !life.pod->ephemeral && life.job_is_finished) {
      marks.job.reset();  // This is another.
    }
    if (!marks.busy_since && (life.job || !life.has_namesake)) {
      marks.busy_since = now;
    }
  } else if (!life.pod->ephemeral && is_confirmed_idle(life, settings)) {
    marks.busy_since.reset();
    marks.job.reset();
  }
  if (life.pod->ephemeral && marks.busy_since && !marks.job_ended && !life.job &&
      is_job_over(life, settings)) {
    marks.job_ended = now;
  }
}

// Whether a runner that is to leave, and is not busy, has no registration to remove.
bool is_unregistered(const Life& life, const Marks& marks, const LifeSettings& settings) {
  const Readings& fresh = life.fresh;
  if (life.is_deleted && fresh.agree_on(Listed::no_such_scope, settings.list_gap()) &&
      (!life.pod->issued_id || life.removal_met_nothing)) {
    return true;
  }
  // Credentials that cannot see the scope get a 404 too, and a list tells the two apart.
  if (marks.id || life.pod->issued_id || life.removal_met_nothing) {
    return life.removal_met_nothing && fresh.state == Listed::absent;
  }
  return (marks.busy_since || !has_just_started(life, settings)) &&
         fresh.agree_on(Listed::absent, settings.list_gap());
}

}  // namespace

bool has_stopped(const RunnerPod& pod, Timestamp now) {
  return pod.stopped || (pod.deleted && now >= *pod.deleted + node_patience);
}

bool has_just_started(const Life& life, const LifeSettings& settings) {
  constexpr int gaps_to_register = 4;
  const RunnerPod& pod = *life.pod;
  // Its kubelet may not have said yet that it has started.
  const auto since = pod.started || pod.cannot_start ? pod.started : pod.bound;
  return since && life.fresh.at < *since + pod.start_delay + gaps_to_register * settings.list_gap();
}

bool is_busy(const Life& life) {
  return is_busy(life, life.marks);
}

Marks marks_for(const Life& life, const LifeSettings& settings, Timestamp now) {
  Marks marks = life.marks;
  note_job(marks, life, settings, now);
  if (has_stopped(*life.pod, now)) {
    return marks;
  }
  const Readings& readings = life.readings;
  if (!marks.id &&
      (readings.state == Listed::idle || (readings.state == Listed::busy && !life.has_namesake))) {
    marks.id = readings.id;
    marks.unregistered = false;
  }
  if (!marks.id && life.job) {
    marks.id = life.pod->issued_id;
  }
  marks.unregistered = marks.unregistered && (marks.id || !life.fresh.is_registered());
  const bool busy = is_busy(life, marks);
  marks.waits_for_job = busy && marks.busy_since && life.leaving_since &&
                        (marks.waits_for_job || !life.pod->deleting);
  marks.unregistered =
      marks.unregistered || (life.leaving_since && !busy && is_unregistered(life, marks, settings));
  marks.is_protected = busy && life.protects;
  if (!marks.is_protected) {
    marks.job_name.clear();
  } else if (life.job) {
    marks.job_name = life.job->name;
  }
  return marks;
}

}  // namespace autoscaler::runners
