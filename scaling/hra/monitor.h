#pragma once

#include <functional>
#include <map>

#include "k8s/leadership/leadership.h"
#include "scaling/hra/pools.h"
#include "scaling/rules/history.h"

namespace autoscaler::scaling::hra {

// Follows each pool over time: its last hour, and how long its jobs wait and run. It goes by the
// stored ledgers, so it sees the jobs of every replica. Its arguments must outlive it.
class Monitor {
 public:
  Monitor(Loop& loop, const Cluster& cluster, Pools& pools, const k8s::Leadership& leadership);

  // Emitted when a job leaves a state that we saw it enter. Only the leader does that, so that a
  // job counts once. The backlog counts as waiting.
  Signal<k8s::ObjectKey, JobState, Duration> timed;

  std::vector<History::Sample> last_hour(const k8s::ObjectKey& pool) const;

 private:
  struct Job {
    github::JobId id;
    bool running = false;
    std::optional<MonoTime> started;
  };
  struct Seen {
    std::shared_ptr<const Hra> hra;
    std::vector<Job> jobs;  // By id.
    History history;
  };

  void on_pool_change(const k8s::ObjectKey& pool);
  void time_jobs(const PoolState& state, Seen& seen);
  void report(const k8s::ObjectKey& pool, JobState state, Duration duration) const;

  Loop& loop_;
  const Cluster& cluster_;
  const Pools& pools_;
  const k8s::Leadership& leadership_;
  std::map<k8s::ObjectKey, Seen> seen_;
};

}  // namespace autoscaler::scaling::hra
