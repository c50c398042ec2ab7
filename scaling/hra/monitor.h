#pragma once

#include <deque>
#include <map>

#include "github/webhooks/workflow_job.h"
#include "scaling/hra/pools.h"
#include "scaling/manager.h"
#include "scaling/rules/history.h"

namespace autoscaler::scaling::hra {

// Follows each pool over time: its last hour, and how long its jobs wait and run. A job is timed by
// the replica that takes its event, and by GitHub's own times where the event has them. Its
// arguments must outlive it.
class Monitor {
 public:
  Monitor(Manager& manager, const Cluster& cluster, Pools& pools);

  void on_handled(const github::JobEvent& event, const Decision& decision);

  std::vector<History::Sample> last_hour(const k8s::ObjectKey& pool) const;

 private:
  struct Job {
    github::JobId id;
    Timestamp started;  // When it was first seen to run.
  };
  struct Seen {
    std::shared_ptr<const Hra> hra;
    std::vector<Job> running;  // By id.
    History history;
  };

  struct Memo {
    bool is_wait_timed = false;
    // A job is released once its pod has gone, which is often before its last event comes.
    std::optional<std::chrono::seconds> seen_to_run;
  };

  Memo& memo_of(github::JobId job);
  void on_pool_change(const k8s::ObjectKey& pool);
  void follow_jobs(const PoolState& state, Seen& seen);
  void time_wait(const k8s::ObjectKey& pool, const github::JobEvent& event);
  void report(const k8s::ObjectKey& pool, JobState state, Duration taken,
              const github::Job& job) const;

  Manager& manager_;
  const Cluster& cluster_;
  const Pools& pools_;
  std::map<k8s::ObjectKey, Seen> seen_;
  std::map<github::JobId, Memo> memos_;  // Of the latest jobs.
  std::deque<github::JobId> memo_order_;
};

}  // namespace autoscaler::scaling::hra
