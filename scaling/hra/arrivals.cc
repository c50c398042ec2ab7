#include "scaling/hra/arrivals.h"

namespace autoscaler::scaling::hra {

Arrivals::Arrivals(Loop& loop, Pools& pools, Spares& spares)
    : loop_(loop), pools_(pools), spares_(spares) {
  pools.changed.subscribe(std::bind_front(&Arrivals::on_pool_change, this));
}

void Arrivals::on_pool_change(const k8s::ObjectKey& key) {
  // Jobs that recovery brings all at once did not come all at once.
  constexpr std::chrono::seconds stale = 1min;
  const PoolState* state = pools_.find(key);
  if (state == nullptr || !state->tuning.start_at_once) {
    seen_.erase(key);
    return;
  }
  Seen& seen = seen_[key];
  if (seen.hra == state->hra) {
    return;
  }
  const Seen before = std::exchange(seen, {state->hra});
  const Timestamp now = loop_.timestamp();
  int queued = 0;
  for (const Ledger::Entry& entry : state->ledger.entries) {
    if (!entry.job) {
      continue;
    }
    const JobRecord& job = *entry.job;
    seen.jobs[job.id] = job.state;
    if (const auto known = before.jobs.find(job.id); known == before.jobs.end()) {
      queued += before.hra && now < job.queued_at + stale ? 1 : 0;
    } else if (job.state == JobState::running && known->second != JobState::running) {
      spares_.on_job_started(id_of(key), now - job.queued_at);
    }
  }
  // Last, since a new count comes back here.
  for (; queued > 0; --queued) {
    spares_.on_job_queued(id_of(key));
  }
}

}  // namespace autoscaler::scaling::hra
