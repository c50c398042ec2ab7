#pragma once

#include <deque>
#include <map>
#include <optional>
#include <vector>

#include "common/async/future.h"
#include "k8s/controller/controller.h"
#include "scaling/hra/pools.h"
#include "scaling/hra/rules/pacer.h"
#include "scaling/hra/webhook/job_finder.h"
#include "scaling/hra/webhook/stats.h"
#include "scaling/reports/journal.h"
#include "scaling/reports/write_counts.h"

namespace autoscaler::scaling::hra {

// Stores changes in each HRA's ledger, and does its upkeep. An idle HRA is written at once; changes
// that arrive during a write, or while a busy HRA is paced, share the next. Its arguments must
// outlive it.
class LedgerWriter {
 public:
  // A change's effect once it is stored; nothing if the HRA was deleted first.
  using Stored = Future<std::optional<Effect>>;

  LedgerWriter(Loop& loop, Cluster& cluster, Pools& pools, const JobFinder& finder,
               Duration max_job_duration, Journal& journal, WriteCounts& writes);

  // The change is tried until it is stored. One pool's changes apply in the order given.
  Stored submit(const k8s::ObjectKey& pool, Change change);

  // The pools with a change to this job that is not stored yet, oldest first.
  std::vector<k8s::ObjectKey> pending_pools(github::JobId job) const;

  // The first of those that may serve the job, and whose change does not depend on room.
  std::optional<k8s::ObjectKey> pending_home(const github::Job& job) const;

  // Emitted for each job that this process removes as expired.
  Signal<PoolState, Ledger::Entry> expired;

  // Whoever submits a change says why here.
  Journal& journal() const { return journal_; }

  bool has_pending(const k8s::ObjectKey& pool) const { return pending_.contains(pool); }
  bool idle() const { return pending_.empty() && controller_.idle(); }

  // Why the pool's last write failed, or "".
  std::string problem(const k8s::ObjectKey& pool) const { return controller_.problem(pool); }

 private:
  using Losers = std::map<github::JobId, JobCopy>;  // Each with the copy that prevails.
  struct Destination {
    k8s::ObjectKey pool;
    bool needs_room;
  };
  struct Pending {
    Change change;
    Stored stored;
  };

  Task<k8s::StepResult> step(k8s::ObjectKey key);
  Task<k8s::StepResult> store(k8s::ObjectKey key, Losers losers);
  Task<k8s::ApiResult<Losers>> confirmed_losers(k8s::ObjectKey key);
  Losers losers_in(const k8s::ObjectKey& key) const;
  std::vector<Change> pending_changes(const k8s::ObjectKey& key) const;
  void report_upkeep(const k8s::ObjectKey& key, const LedgerUpdate& update) const;
  void settle_oldest(const k8s::ObjectKey& key, std::optional<Effect> effect);
  void give_up_optional(const k8s::ObjectKey& key);
  void settle(const k8s::ObjectKey& key, const Pending& pending, std::optional<Effect> effect);

  Loop& loop_;
  Cluster& cluster_;
  Pools& pools_;
  const JobFinder& finder_;
  Duration max_job_duration_;
  Journal& journal_;
  WriteCounts& writes_;

  std::map<k8s::ObjectKey, Pacer> pacers_;
  k8s::Controller controller_;
  std::map<k8s::ObjectKey, std::deque<Pending>> pending_;  // No queue is empty.
  std::multimap<github::JobId, Destination> pending_jobs_;
};

}  // namespace autoscaler::scaling::hra
