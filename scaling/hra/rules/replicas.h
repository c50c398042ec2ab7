#pragma once

#include <optional>
#include <string>

#include "common/time_zone.h"
#include "scaling/hra/rules/hra.h"
#include "scaling/hra/rules/ledger.h"
#include "scaling/hra/rules/pull_metrics.h"
#include "scaling/rules/shares.h"

namespace autoscaler::scaling::hra {

// What bears on a pool's count beside its two objects.
struct Influences {
  TimeZone zone;
  PullDemand pull;
  int spares = 0;
  std::optional<Ceiling> ceiling;
};

struct ReplicaPlan {
  int replicas = 0;
  int demand = 0;                           // Before the scale-down delay and the ceiling.
  std::optional<Timestamp> effective_time;  // Set only when the target's must advance.
  HraStatus status;
  std::optional<Timestamp> changes_at;  // When time alone could give another plan.
  std::string reason;
};

// The minimum in force, or the spares if they are more, plus the live reservations, or the pull
// demand; within the bounds, held up by the scale-down delay, and under the ceiling. A cordoned
// pool gets one for each job that it holds, and no more. `hra` has both bounds. `status` stands in
// for the HRA's own, which may not be written yet.
ReplicaPlan plan_replicas(const Hra& hra, const HraStatus& status, const Target& target,
                          Duration default_scale_down_delay, Timestamp now,
                          const Influences& influences = {});

// Whether the write of `plan` is only a fall that harms nothing by waiting. The next job may well
// undo it, which saves both writes.
bool can_wait(const ReplicaPlan& plan, const Hra& hra, const Target& target);

// `demand` and `held` are the pool's replicas without a cap, before and after the delay.
Claim claim_of(const k8s::ObjectKey& pool, const Ledger& ledger, int demand, int held,
               Timestamp now);

// What the HRA tells its target.
Load load_of(const Hra& hra, const Ledger& ledger, const TimeZone& zone, int spares, Timestamp now);

// The pull demand that would explain the target's present count; 0 if it needs none.
int implied_pull_demand(const Hra& hra, const Target& target, const TimeZone& zone, Timestamp now);

}  // namespace autoscaler::scaling::hra
