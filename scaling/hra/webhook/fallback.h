#pragma once

#include <map>

#include "scaling/hra/webhook/job_router.h"
#include "scaling/hra/webhook/ledger_writer.h"
#include "scaling/manager.h"
#include "scaling/rules/shortfall.h"

namespace autoscaler::scaling::hra {

// Moves the jobs of a pool that gets no pods to pools that accept overflow. It marks that pool as
// stalled, so that every replica sends new jobs past it, until one of its pods has started.
class Fallback {
 public:
  // All of these must outlive it.
  struct Parts {
    Cluster& cluster;
    Pools& pools;
    JobRouter& router;
    LedgerWriter& ledger;
    const k8s::Gate& scaling_gate;  // Only whoever sets the replicas can keep a pod trying.
    Stats& stats;
  };

  Fallback(Manager& manager, Parts parts);

 private:
  struct KnownJob {
    github::Job job;
    bool is_hearsay = false;  // GitHub cannot be asked, so it has its pool's labels.
    bool is_queued = true;
  };

  void on_pool_change(const k8s::ObjectKey& key);
  Task<> run();
  Task<> review(k8s::ObjectKey key);
  bool has_taker(const k8s::ObjectKey& key, bool with_room) const;
  Task<> move_jobs(k8s::ObjectKey key);
  Task<std::optional<KnownJob>> learn(k8s::ObjectKey key, github::JobId id);
  Task<bool> move(k8s::ObjectKey key, KnownJob known);
  Task<> mark(k8s::ObjectKey key, bool is_stalled);

  Manager& manager_;
  Parts parts_;
  std::map<k8s::ObjectKey, Shortfall>
      shortfalls_;  // Of the pools that owe a runner, or are stalled.
  std::map<std::pair<k8s::ObjectKey, github::JobId>, KnownJob> jobs_;  // Those that could not move.
};

}  // namespace autoscaler::scaling::hra
