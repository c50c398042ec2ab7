#pragma once

#include <optional>
#include <string>

#include "common/time_zone.h"
#include "k8s/resources.h"
#include "scaling/hra/rules/pull_metrics.h"

namespace autoscaler::scaling {

// The most replicas that a budget allows a pool for now.
struct Ceiling {
  k8s::ObjectName budget;
  int replicas = 0;
};

// What bears on a pool's count beside its two objects.
struct Influences {
  TimeZone zone;
  PullDemand pull;
  std::optional<Ceiling> ceiling;
};

struct ReplicaPlan {
  int replicas = 0;
  int demand = 0;                           // Before the scale-down delay and the ceiling.
  std::optional<Timestamp> effective_time;  // Set only when the target's must advance.
  k8s::HraStatus status;
  std::optional<Timestamp> changes_at;  // When time alone could give another plan.
  std::string reason;
};

// The minimum in force plus the live reservations, or the pull demand; within the bounds, held up
// by the scale-down delay, and under the ceiling. `hra` has both bounds. `status` stands in for the
// HRA's own, which may not be written yet.
ReplicaPlan plan_replicas(const k8s::Hra& hra, const k8s::HraStatus& status,
                          const k8s::Target& target, Duration default_scale_down_delay,
                          Timestamp now, const Influences& influences = {});

// The pull demand that would explain the target's present count; 0 if it needs none.
int implied_pull_demand(const k8s::Hra& hra, const k8s::Target& target, const TimeZone& zone,
                        Timestamp now);

}  // namespace autoscaler::scaling
