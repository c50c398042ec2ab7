#pragma once

#include <functional>
#include <map>

#include "k8s/controller/events.h"
#include "scaling/hra/autoscaler/replica_controller.h"

namespace autoscaler::scaling::hra {

// Tells each HRA's story in Events: its scaling, and whatever keeps undoing our writes.
// Its arguments must outlive it.
class EventRecorder {
 public:
  // `sets_replicas` tells whether this process does so at present.
  EventRecorder(Loop& loop, k8s::Client& client, const Cluster& cluster, Pools& pools,
                k8s::Gate& leader_gate, std::function<bool()> sets_replicas);

  void on_scaled(const Hra& hra, const ReplicaController::Scaling& scaling);

  std::uint64_t writes() const { return events_.writes(); }

  // How often something has undone a write of ours.
  std::uint64_t reverts() const { return reverts_; }

 private:
  struct Recorded {
    std::shared_ptr<const Hra> hra;
    std::optional<int> replicas;
    std::vector<MonoTime> reverts;  // The latest few.
  };

  void on_pool_change(const k8s::ObjectKey& pool);
  void follow_others_scaling(const PoolState& state, Recorded& recorded);
  bool lost_jobs(const Hra& before, const Hra& after) const;
  void on_revert(const Hra& hra, const std::string& what);

  Loop& loop_;
  const Cluster& cluster_;
  const Pools& pools_;
  const k8s::Gate& leader_gate_;
  std::function<bool()> sets_replicas_;
  k8s::EventRecorder events_;
  std::map<k8s::ObjectKey, Recorded> recorded_;
  std::uint64_t reverts_ = 0;
};

}  // namespace autoscaler::scaling::hra
