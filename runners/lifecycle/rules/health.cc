#include "runners/lifecycle/rules/health.h"

namespace autoscaler::runners {
namespace {

Health from(Timestamp time, Ailment ailment, Timestamp now) {
  return now >= time ? Health{ailment} : Health{.changes_at = time};
}

Health before_it_registers(const Life& life, const LifeSettings& settings, Timestamp now) {
  const RunnerPod& pod = *life.pod;
  const auto timeout = std::chrono::ceil<std::chrono::seconds>(settings.registration_timeout);
  if (!pod.started) {
    return from(pod.bound.value_or(pod.created) + timeout,
                pod.is_bound() ? Ailment::stuck : Ailment::unscheduled, now);
  }
  // Only a list from after its time is up shows that it never did.
  const Readings& readings = life.readings;
  const Timestamp due = *pod.started + pod.start_delay + timeout;
  if (pod.name_is_unsure && pod.runner_name.empty()) {
    return {Ailment::unlisted};
  }
  if (readings.state >= Listed::absent && readings.at >= due) {
    return {pod.name_is_unsure && !readings.is_registered() ? Ailment::unlisted
                                                            : Ailment::never_registered};
  }
  // A scope that goes on failing is not worth the calls.
  return {.awaits_registration =
              life.can_ask() &&
              (now < due || (readings.state >= Listed::absent && !readings.failed))};
}

}  // namespace

std::string_view name_of(Ailment ailment) {
  switch (ailment) {
    case Ailment::none:
      break;
    case Ailment::unscheduled:
    case Ailment::stuck:
      return "it has not started";
    case Ailment::unlisted:
    case Ailment::never_registered:
      return "it never registered";
    case Ailment::dead_sidecar:
      return "a container that it needs has stopped";
    case Ailment::offline:
      return "it is offline at GitHub, or no longer listed";
    case Ailment::hung:
      return "it has not exited after its job";
    case Ailment::on_draining_node:
      return "its node is cordoned, or marked for removal";
    case Ailment::refused:
      return "--allow-scope does not let its namespace have it";
  }
  return "";
}

Health health_of(const Life& life, const LifeSettings& settings, Timestamp now) {
  constexpr std::chrono::seconds exit_patience = 1min;
  const Readings& readings = life.readings;
  if (life.is_refused) {
    return {Ailment::refused};  // It is still left to finish a job.
  }
  if (life.job || readings.state == Listed::busy) {
    return {};
  }
  const bool is_unreachable = readings.agree_on(Listed::offline, settings.offline_patience()) ||
                              readings.agree_on(Listed::absent, settings.offline_patience());
  if (const auto& ended = life.marks.job_ended) {
    return from(is_unreachable ? now : *ended + exit_patience, Ailment::hung, now);
  }
  // Should it have a job after all, it gets a successor and is still left to finish.
  if (is_unreachable && (life.marks.id || life.marks.busy_since)) {
    return {Ailment::offline};
  }
  if (is_busy(life)) {
    return {};
  }
  if (!life.pod->dead_sidecar.empty()) {
    return {Ailment::dead_sidecar};
  }
  if (life.node_is_draining) {
    return {Ailment::on_draining_node};
  }
  return life.marks.id ? Health() : before_it_registers(life, settings, now);
}

bool has_proved_itself(const Life& life) {
  return life.marks.busy_since || life.readings.agree_on(Listed::idle, 1min);
}

}  // namespace autoscaler::runners
