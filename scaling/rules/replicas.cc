#include "scaling/rules/replicas.h"

#include <algorithm>

namespace autoscaler::scaling {

ReplicaPlan plan_replicas(const k8s::Hra& hra, const k8s::HraStatus& status,
                          const k8s::Target& target, Duration default_scale_down_delay,
                          Timestamp now) {
  ReplicaPlan plan{.status = status};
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

  const int maximum = std::max(hra.max_replicas.value_or(0), 0);
  const int minimum = std::clamp(hra.min_replicas.value_or(0), 0, maximum);
  plan.replicas = static_cast<int>(std::clamp<std::int64_t>(minimum + reserved, minimum, maximum));
  plan.reason = fmt::format("minimum {} + {} reserved", minimum, reserved);
  if (minimum + reserved > maximum) {
    plan.reason += fmt::format(", capped at the maximum of {}", maximum);
  }

  if (!hra.job_trigger && (hra.has_metrics || hra.has_schedules)) {
    // Its demand comes from fields that are not read here, so a lower count would be a guess.
    plan.replicas = std::clamp(target.replicas.value_or(0), plan.replicas, maximum);
    plan.reason += ", and otherwise left as it is";
  }

  const int previous = status.desired_replicas.value_or(minimum);
  const auto delay = hra.scale_down_delay.value_or(
      std::chrono::ceil<std::chrono::seconds>(default_scale_down_delay));
  // A lowered maximum applies at once, delay or no delay.
  const int held = std::min(previous, maximum);
  if (plan.replicas > previous) {
    plan.status.last_scale_out = now;
  } else if (plan.replicas < held && delay > 0s && status.last_scale_out &&
             now < *status.last_scale_out + delay) {
    const Timestamp until = *status.last_scale_out + delay;
    plan.replicas = held;
    plan.reason +=
        fmt::format(", held at {} by the scale-down delay until {}", held, format_timestamp(until));
    keep_earliest(plan.changes_at, until);
  }
  plan.status.desired_replicas = plan.replicas;
  return plan;
}

}  // namespace autoscaler::scaling
