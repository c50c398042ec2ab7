#include "scaling/hra/rules/replicas.h"

#include <algorithm>

#include "scaling/rules/schedule.h"

namespace autoscaler::scaling {
namespace {

// The replicas that are reserved. It also notes the plan's times.
std::int64_t add_up_reservations(ReplicaPlan& plan, const k8s::Hra& hra, const k8s::Target& target,
                                 Timestamp now) {
  std::int64_t reserved = 0;
  std::optional<Timestamp> effective_time;
  for (const k8s::Reservation& reservation : hra.reservations) {
    effective_time = std::max(effective_time, reservation.effective_time);
    if (reservation.live_at(now)) {
      reserved += reservation.replicas;
      keep_earliest(plan.changes_at, reservation.expiration_time.value_or(now));
    }
  }
  if (target.ephemeral && effective_time > target.effective_time) {
    plan.effective_time = effective_time;
  }
  return reserved;
}

}  // namespace

ReplicaPlan plan_replicas(const k8s::Hra& hra, const k8s::HraStatus& status,
                          const k8s::Target& target, Duration default_scale_down_delay,
                          Timestamp now, const Influences& influences) {
  ScheduleState schedule = schedule_at(hra, influences.zone, now);
  ReplicaPlan plan{.status = status, .changes_at = schedule.changes_at};
  plan.status.schedule_summary = std::move(schedule.summary);
  const std::int64_t reserved = add_up_reservations(plan, hra, target, now);

  const int maximum = std::max(hra.max_replicas.value_or(0), 0);
  const int minimum =
      std::clamp(schedule.minimum.value_or(hra.min_replicas.value_or(0)), 0, maximum);
  std::int64_t wanted = minimum + reserved;
  plan.reason = fmt::format("{}minimum {} + {} reserved", schedule.minimum ? "scheduled " : "",
                            minimum, reserved);
  // Webhooks and a poll see the same jobs. Without webhooks, reservations are someone's extra.
  const PullDemand& pull = influences.pull;
  if (pull.replicas > 0 && !hra.job_trigger) {
    wanted = pull.replicas + reserved;
    plan.reason =
        fmt::format("metrics ask for {} ({}) + {} reserved", pull.replicas, pull.reason, reserved);
  } else if (pull.replicas > 0 && pull.replicas > wanted) {
    wanted = pull.replicas;
    plan.reason = fmt::format("metrics ask for {} ({}), more than {}", pull.replicas, pull.reason,
                              plan.reason);
  }
  plan.replicas = plan.demand =
      static_cast<int>(std::clamp<std::int64_t>(wanted, minimum, maximum));
  if (wanted > maximum) {
    plan.reason += fmt::format(", capped at the maximum of {}", maximum);
  } else if (wanted < minimum) {
    plan.reason += fmt::format(", raised to the minimum of {}", minimum);
  }

  const int previous = status.desired_replicas.value_or(minimum);
  const auto delay = hra.scale_down_delay.value_or(
      std::chrono::ceil<std::chrono::seconds>(default_scale_down_delay));
  // A lowered maximum applies at once, delay or no delay.
  const int held = std::min(previous, maximum);
  if (plan.replicas < held && delay > 0s && status.last_scale_out &&
      now < *status.last_scale_out + delay) {
    const Timestamp until = *status.last_scale_out + delay;
    plan.replicas = held;
    plan.reason +=
        fmt::format(", held at {} by the scale-down delay until {}", held, format_timestamp(until));
    keep_earliest(plan.changes_at, until);
  }
  if (const auto& ceiling = influences.ceiling; ceiling && ceiling->replicas < plan.replicas) {
    plan.replicas = ceiling->replicas;
    plan.reason +=
        fmt::format(", cut to {} by the budget {}", plan.replicas, ceiling->budget.str());
  }
  if (plan.replicas > previous) {
    plan.status.last_scale_out = now;
  }
  plan.status.desired_replicas = plan.replicas;
  return plan;
}

int implied_pull_demand(const k8s::Hra& hra, const k8s::Target& target, const TimeZone& zone,
                        Timestamp now) {
  ReplicaPlan plan = plan_replicas(hra, {}, target, {}, now, {zone});
  const int found = target.replicas.value_or(0);
  if (found <= plan.demand) {
    return 0;
  }
  const std::int64_t extra = hra.job_trigger ? 0 : add_up_reservations(plan, hra, target, now);
  return found - static_cast<int>(std::clamp<std::int64_t>(extra, 0, found));
}

}  // namespace autoscaler::scaling
