#include "runners/lifecycle/judge.h"

#include "scaling/health/diagnosis.h"
#include "scaling/rules/tenancy.h"

namespace autoscaler::runners {
namespace {

constexpr std::string_view registration_advice =
    "Look in a runner's log for a wrong URL, scope or group, a blocked network, or no Docker";

std::string why_it_is_stopped(const RunnerPod& pod) {
  return pod.disruption.empty() ? "its pod was deleted" : pod.disruption;
}

std::string failure_of(const RunnerPod& pod) {
  if (pod.stopped) {
    return pod.ending;
  }
  return pod.dead_sidecar.empty() ? pod.trouble : pod.dead_sidecar;
}

}  // namespace

void Judge::review(Case& record, const Life& life, Ailment ailment) {
  if (!record.generation) {
    record.generation = streak_of(life.pool).generations;
  }
  if (has_proved_itself(life)) {
    succeed(record, life);
  }
  if (std::exchange(record.ailment, ailment) != ailment) {
    report_ailment(record, life);
  }
  if (!record.last) {
    // Its runner will tell GitHub that the job is over, so the pod's end would come too late.
    if (life.pod->deleting && is_working(life)) {
      report_lost_job(record, life, why_it_is_stopped(*life.pod));
    }
  } else if (record.ending == Ending::undecided) {
    record.ending = ending_of(life, *record.last, settings_);
    report_ending(record, life);
  }
}

void Judge::on_stopped(Case& record, const Life& life, bool was_told_to_go) const {
  const Readings& readings = life.readings;
  record.last = {
      .was_told_to_go = was_told_to_go,
      .was_working = is_working(life),
      .last_missed = readings.state == Listed::absent ? std::optional(readings.at) : std::nullopt};
  record.counts_as_used =
      life.pool && life.pod->ephemeral && likely_ending_of(life, *record.last) == Ending::used;
  if (record.counts_as_used) {
    used.emit(*life.pool, 1);
  }
}

void Judge::on_vanished(Case& record, const Life& life) {
  if (!record.last && is_working(life)) {
    report_lost_job(record, life, why_it_is_stopped(*life.pod));
  }
}

void Judge::on_restart(Case& record, const Life& life, const std::string& crash) {
  // GitHub may have noticed before the kubelet has told us.
  if (!crash.empty() &&
      (is_working(life) || (is_busy(life) && life.readings.state != Listed::idle))) {
    report_crash(record, life, crash);
  }
}

void Judge::on_removal_failed(const Life& life, const std::string& cause) {
  events_.warning(life.pool, Reason::failed_unregister,
                  "runners stay until GitHub lets them go: " + cause);
}

MonoTime Judge::paused_until(const PoolId& pool) const {
  return streak_of(pool).paused_until;
}

bool Judge::holds_replacement(const Case& record, const Life& life) const {
  return record.last && record.ending == Ending::undecided &&
         (streak_of(life.pool).generations > 0 || is_failure(likely_ending_of(life, *record.last)));
}

void Judge::count(scaling::Census& census) const {
  using scaling::Cause;
  // After this, a pool that wants no pod has not been tried for too long to say.
  constexpr Duration memory = 15min;
  for (const auto& [pool, streak] : streaks_) {
    // One quick failure may be a node's.
    if ((streak.generations < 2 && !streak.has_timed_out) ||
        loop_.now() > streak.paused_until + memory) {
      continue;
    }
    Cause cause =
        streak.failure.empty() ? Cause::not_registering : scaling::cause_of_holdup(streak.failure);
    if (cause == Cause::not_starting) {
      cause = Cause::runner_failing;
    }
    census.pools[pool].setbacks.push_back({cause, scaling::message_for(cause, streak.failure)});
  }
}

Judge::Streak Judge::streak_of(const std::optional<PoolId>& pool) const {
  const auto found = pool ? streaks_.find(*pool) : streaks_.end();
  return found != streaks_.end() ? found->second : Streak();
}

// An older pod says nothing of those that are made now.
void Judge::succeed(Case& record, const Life& life) {
  if (life.pool && !std::exchange(record.has_proved_itself, true) &&
      record.generation >= streak_of(life.pool).generations) {
    forgive(*life.pool);
  }
}

std::string Judge::fail(Case& record, const Life& life) {
  if (!life.pool) {
    return "";
  }
  Streak& streak = streaks_[*life.pool];
  const RunnerPod& pod = *life.pod;
  const bool never_registered =
      record.ailment == Ailment::never_registered || record.ending == Ending::unseen;
  streak.has_timed_out = record.ailment == Ailment::never_registered;
  streak.failure = never_registered ? "" : failure_of(pod);
  if (!std::exchange(record.has_failed, true) && record.generation >= streak.generations) {
    ++streak.generations;
    streak.paused_until = loop_.now() + pause_after(streak.generations);
  }
  const auto pause = std::chrono::ceil<std::chrono::seconds>(pause_after(streak.generations));
  return pause > 0s ? "; new pods wait " + format_age(pause) : "";
}

void Judge::report_ailment(Case& record, const Life& life) {
  const RunnerPod& pod = *life.pod;
  const std::string& name = pod.key.name.str();
  const Timestamp now = loop_.timestamp();
  const std::string wait = is_failure(record.ailment) ? fail(record, life) : "";
  const auto warn = [&](Reason reason, const std::string& message) {
    events_.warning(life.pool, reason, message);
  };
  switch (record.ailment) {
    case Ailment::none:
    case Ailment::on_draining_node:
    case Ailment::refused:
      break;
    case Ailment::unscheduled:
      warn(Reason::runner_not_starting, fmt::format("{} has not started after {}: {}", name,
                                                    format_age(now - pod.created), pod.trouble));
      break;
    case Ailment::stuck:
      warn(Reason::runner_not_starting,
           fmt::format("{} has not started after {} on the node {}, and gets a successor{}: {}",
                       name, format_age(now - pod.bound.value_or(now)), pod.node.str(), wait,
                       pod.trouble));
      break;
    case Ailment::unlisted:
      warn(Reason::never_registered,
           fmt::format("GitHub has no runner named {}, which may be at work under another name. It "
                       "no longer counts, and is left to you: delete it once it has no job",
                       name));
      break;
    case Ailment::never_registered:
      warn(Reason::never_registered,
           fmt::format(
               "{} is replaced: {} after it started, GitHub {} \"{}\" in {}{}. {}", name,
               format_age(now - pod.started.value_or(now)),
               life.readings.is_registered() ? "has only an offline runner" : "has no runner",
               pod.runner_name.str(), scaling::format_scope(pod.registration->scope), wait,
               registration_advice));
      break;
    case Ailment::dead_sidecar:
      warn(Reason::runner_unhealthy,
           fmt::format("{} is replaced: {}{}", name, pod.dead_sidecar, wait));
      break;
    case Ailment::offline:
    case Ailment::hung:
      warn(Reason::runner_unhealthy,
           fmt::format("{} is replaced: {}", name, name_of(record.ailment)));
      break;
  }
}

void Judge::report_ending(Case& record, const Life& life) {
  const RunnerPod& pod = *life.pod;
  const std::string& name = pod.key.name.str();
  const std::string wait = is_failure(record.ending) ? fail(record, life) : "";
  if (is_failure(record.ending) && std::exchange(record.counts_as_used, false)) {
    used.emit(*life.pool, -1);
  }
  const auto warn = [&](Reason reason, const std::string& message) {
    events_.warning(life.pool, reason, message);
  };
  switch (record.ending) {
    case Ending::undecided:
    case Ending::expected:
      break;
    case Ending::used:
      succeed(record, life);
      break;
    case Ending::interrupted:
      report_lost_job(record, life, why_it_is_stopped(pod));
      break;
    case Ending::crashed:
      report_crash(record, life, pod.ending);
      break;
    case Ending::failed:
      warn(Reason::runner_failed,
           fmt::format(
               "{} stopped {}: {}{}", name,
               life.marks.id || life.marks.busy_since ? "in service" : "before GitHub listed it",
               pod.ending, wait));
      break;
    case Ending::unseen:
      warn(Reason::never_registered,
           fmt::format("{} exited before GitHub listed it online or told of a job on it{}. {}",
                       name, wait, registration_advice));
      break;
    case Ending::abandoned:
      warn(Reason::runner_failed,
           fmt::format("{} registered, and stopped without a job: {}{}. Its image may be too old "
                       "for GitHub; look in its log",
                       name, pod.ending, wait));
      break;
  }
}

void Judge::report_crash(Case& record, const Life& life, const std::string& cause) {
  if (!record.lost_its_job) {
    events_.warning(life.pool, Reason::runner_failed,
                    fmt::format("{} stopped in mid-job: {}", life.pod->key.name.str(), cause));
  }
  report_lost_job(record, life, cause);
}

void Judge::report_lost_job(Case& record, const Life& life, const std::string& cause) {
  if (!std::exchange(record.lost_its_job, true)) {
    const std::string& job = life.job ? life.job->name : life.marks.job_name;
    events_.warning(life.pool, Reason::job_interrupted,
                    fmt::format("the job {}on {} was interrupted: {}", job.empty() ? "" : job + ' ',
                                life.pod->key.name.str(), cause));
  }
}

}  // namespace autoscaler::runners
