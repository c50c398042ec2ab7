#pragma once

#include <map>

#include "scaling/hra/webhook/webhook.h"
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
    Webhook* webhook;  // Without it no job can move, so it only removes marks that were left.
    const k8s::Gate& scaling_gate;  // Only whoever sets the replicas can keep a pod trying.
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
  bool has_room_for(const PoolState& taker, const k8s::ObjectKey& giver) const;
  Task<> move_jobs(k8s::ObjectKey key);
  Task<std::optional<KnownJob>> learn(k8s::ObjectKey key, github::JobId id);
  Task<bool> move(k8s::ObjectKey key, KnownJob known);
  Task<> mark(k8s::ObjectKey key, bool is_stalled);

  Manager& manager_;
  Parts parts_;
  // Of the pools that owe a runner, or are stalled.
  std::map<k8s::ObjectKey, Shortfall> shortfalls_;
  std::map<std::pair<k8s::ObjectKey, github::JobId>, KnownJob> jobs_;  // Those that could not move.
};

}  // namespace autoscaler::scaling::hra
