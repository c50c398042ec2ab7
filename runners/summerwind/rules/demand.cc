#include "runners/summerwind/rules/demand.h"

#include "scaling/hra/rules/replicas.h"
#include "scaling/rules/schedule.h"

namespace autoscaler::runners {

Demand demand_on(const Workload& pool, const std::optional<Driver>& driver, Timestamp now) {
  Demand demand{.signal = {pool.replicas, pool.effective_time},
                .needed = pool.replicas,
                .floor = pool.replicas};
  if (!driver) {
    // A recent effectiveTime shows that something else scales it by jobs. An old one is a leftover.
    if (pool.source.ephemeral && pool.effective_time > now - longest_hold) {
      demand.floor = 0;
    }
    return demand;
  }
  for (const scaling::Ledger::Entry& entry : driver->ledger.entries) {
    if (entry.job && entry.job->state == scaling::JobState::placed) {
      demand.signal.waiting.push_back(entry.job->id);
    } else if (entry.job && !entry.job->runner.empty()) {
      demand.running.insert(entry.job->runner);
    }
  }
  const k8s::Hra& hra = driver->hra;
  if (hra.job_trigger && hra.metrics.empty()) {
    const int minimum =
        scaling::schedule_at(hra, driver->zone, now).minimum.value_or(hra.min_replicas.value_or(0));
    demand.floor = std::clamp(minimum, 0, pool.replicas);
    if (pool.source.ephemeral) {
      demand.needed = std::min(pool.replicas,
                               scaling::plan_replicas(hra, {}, {}, {}, now, {driver->zone}).demand);
    }
  }
  return demand;
}

}  // namespace autoscaler::runners
