#include "runners/summerwind/rules/demand.h"

namespace autoscaler::runners::summerwind {
namespace {

struct Count {
  int replicas = 0;
  std::optional<Timestamp> changes_at;
};

// The autoscaler will undo whatever a GitOps sync writes, so that must remove no runner meanwhile.
Count count_of(const Workload& pool, const std::optional<scaling::Load>& load, Timestamp now) {
  const int written = pool.replicas.value_or(1);
  if (load && load->replicas) {
    return {*load->replicas};
  }
  if (!load || !load->last_replicas) {
    return {written};
  }
  const int kept = std::max(pool.replicas.value_or(0), *load->last_replicas);
  if (load->is_scaled_here || !pool.replicas) {
    return {kept};
  }
  // The autoscaler is in another process, if it runs at all.
  constexpr std::chrono::seconds time_to_undo = 10s;
  const auto& since = pool.replicas_set_by_another;
  return since && now < *since + time_to_undo ? Count{kept, *since + time_to_undo} : Count{written};
}

}  // namespace

bool awaits_count(const Workload& pool, const std::optional<scaling::Load>& load,
                  Duration known_for) {
  if (pool.replicas || pool.kind == kinds::replica_set || (load && load->replicas)) {
    return false;
  }
  return known_for < autoscaler_patience || (load && load->is_scaled_here);
}

Demand demand_on(const Workload& pool, std::optional<scaling::Load> load, Timestamp now) {
  auto [replicas, changes_at] = count_of(pool, load, now);
  if (pool.ceiling && (!load || !load->replicas)) {
    replicas = std::min(replicas, pool.ceiling->replicas);
  }
  Demand demand{.signal = {replicas, pool.effective_time},
                .needed = replicas,
                .floor = replicas,
                .changes_at = changes_at};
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
    demand.floor = std::clamp(by_jobs->minimum, 0, replicas);
    if (pool.source.ephemeral) {
      demand.needed = std::min(replicas, by_jobs->replicas);
    }
  }
  return demand;
}

}  // namespace autoscaler::runners::summerwind
