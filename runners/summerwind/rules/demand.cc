#include "runners/summerwind/rules/demand.h"

namespace autoscaler::runners::summerwind {

Demand demand_on(const Workload& pool, std::optional<scaling::Load> load, Timestamp now) {
  Demand demand{.signal = {pool.replicas, pool.effective_time},
                .needed = pool.replicas,
                .floor = pool.replicas};
  if (!load) {
    // A recent effectiveTime shows that something else scales it by jobs. An old one is a leftover.
    if (pool.source.ephemeral && pool.effective_time > now - longest_hold) {
      demand.floor = 0;
    }
    return demand;
  }
  demand.signal.waiting = std::move(load->waiting);
  demand.running = std::move(load->running);
  if (const auto& by_jobs = load->demand) {
    demand.floor = std::clamp(by_jobs->minimum, 0, pool.replicas);
    if (pool.source.ephemeral) {
      demand.needed = std::min(pool.replicas, by_jobs->replicas);
    }
  }
  return demand;
}

}  // namespace autoscaler::runners::summerwind
