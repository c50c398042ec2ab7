#pragma once

#include <functional>
#include <map>

#include "scaling/authority.h"
#include "scaling/hra/pools.h"
#include "scaling/rules/history.h"

namespace autoscaler::scaling {

// Follows each pool over time: its last hour, and how long its jobs wait and run. It goes by the
// stored ledgers, so it sees the jobs of every replica. Its arguments must outlive it.
class Monitor {
 public:
  enum class Phase : std::uint8_t { queued, running };
  using TimingObserver = std::function<void(const k8s::ObjectKey& pool, Phase, Duration)>;

  Monitor(Loop& loop, const Cluster& cluster, Pools& pools, const Authority& authority);

  // `observer` gets each phase that ends, if we saw it begin. Only the leader reports them, so
  // that a job counts once.
  void observe(TimingObserver observer) { observer_ = std::move(observer); }

  std::vector<History::Sample> last_hour(const k8s::ObjectKey& pool) const;

 private:
  struct Job {
    github::JobId id;
    bool running = false;
    std::optional<MonoTime> started;
  };
  struct Seen {
    std::shared_ptr<const k8s::Hra> hra;
    std::vector<Job> jobs;  // By id.
    History history;
  };

  void on_pool_change(const k8s::ObjectKey& pool);
  void time_jobs(const PoolState& state, Seen& seen);
  void report(const k8s::ObjectKey& pool, Phase phase, Duration duration) const;

  Loop& loop_;
  const Cluster& cluster_;
  const Pools& pools_;
  const Authority& authority_;
  std::map<k8s::ObjectKey, Seen> seen_;
  TimingObserver observer_;
};

}  // namespace autoscaler::scaling
