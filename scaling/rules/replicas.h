#pragma once

#include <optional>
#include <string>

#include "k8s/resources.h"

namespace autoscaler::scaling {

struct ReplicaPlan {
  int replicas = 0;
  std::optional<Timestamp> effective_time;  // Set only when the target's must advance.
  k8s::HraStatus status;
  std::optional<Timestamp> changes_at;  // When time alone could give another plan.
  std::string reason;
};

// The minimum plus the live reservations, within the bounds, held up by the scale-down delay.
// `hra` has both bounds. `status` stands in for the HRA's own, which may not be written yet.
ReplicaPlan plan_replicas(const k8s::Hra& hra, const k8s::HraStatus& status,
                          const k8s::Target& target, Duration default_scale_down_delay,
                          Timestamp now);

}  // namespace autoscaler::scaling
