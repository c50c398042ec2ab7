#include "runners/lifecycle/rules/ending.h"

namespace autoscaler::runners {

bool is_working(const Life& life) {
  const Marks& marks = life.marks;
  return life.job || (!marks.job_ended && (life.readings.state == Listed::busy ||
                                           (life.pod->ephemeral && marks.busy_since)));
}

Ending likely_ending_of(const Life& life, const LastMoment& last) {
  const RunnerPod& pod = *life.pod;
  if (!pod.exited) {
    const bool was_stopped = !pod.disruption.empty() || (last.was_told_to_go && pod.deleting);
    if (last.was_working) {
      return was_stopped ? Ending::interrupted : Ending::crashed;
    }
    return last.was_told_to_go || was_stopped ? Ending::expected : Ending::failed;
  }
  if (last.was_told_to_go || life.marks.job) {
    return Ending::expected;
  }
  // A real runner takes longer than this to register and run any job.
  constexpr std::chrono::seconds shortest_life = 10s;
  const Timestamp started = pod.started.value_or(*pod.exited);
  const bool may_have_passed_unseen =
      *pod.exited - std::max(started, last.last_missed.value_or(started)) >= shortest_life;
  return life.known_id() || life.marks.busy_since || may_have_passed_unseen ? Ending::used
                                                                            : Ending::unseen;
}

Ending ending_of(const Life& life, const LastMoment& last, const LifeSettings& settings) {
  const RunnerPod& pod = *life.pod;
  const Marks& marks = life.marks;
  const Readings& fresh = life.fresh;
  const Ending likely = likely_ending_of(life, last);
  const bool finished_first = marks.job_ended && marks.job_ended < pod.exited;
  if (!pod.exited || !life.can_ask() || marks.unregistered || finished_first || fresh.failed ||
      life.has_namesake) {
    return likely;
  }
  if (fresh.state == Listed::unknown ||
      (fresh.is_registered() && !fresh.agree_on(fresh.state, settings.list_gap()))) {
    return Ending::undecided;
  }
  if (!fresh.is_registered()) {
    return likely;
  }
  if (last.was_working || (pod.ephemeral && marks.busy_since)) {
    return pod.disruption.empty() ? Ending::crashed : Ending::interrupted;
  }
  return last.was_told_to_go || !pod.disruption.empty() ? Ending::expected : Ending::abandoned;
}

Duration pause_after(int failed_generations) {
  constexpr int free = 2;  // A lost node fails many pods at once, and says nothing about the next.
  if (failed_generations <= free) {
    return 0s;
  }
  return std::min<Duration>(1s * (1 << std::min(failed_generations - free - 1, 16)), 5min);
}

}  // namespace autoscaler::runners
