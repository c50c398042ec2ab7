#pragma once

#include <functional>
#include <map>

#include "k8s/events.h"
#include "scaling/hra/autoscaler/replica_controller.h"

namespace autoscaler::scaling {

// Tells each HRA's story in Events: its scaling, its faults, and whatever keeps undoing our writes.
// Its arguments must outlive it.
class EventRecorder {
 public:
  using Faults = std::function<std::vector<std::string>(const PoolState&)>;

  // `sets_replicas` is whether this process has the autoscaler controller.
  EventRecorder(Loop& loop, k8s::Client& client, const Cluster& cluster, Pools& pools,
                const Authority& authority, bool sets_replicas, Faults faults);

  void on_scaled(const k8s::Hra& hra, const ReplicaController::Scaling& scaling);

  std::uint64_t writes() const { return events_.writes(); }

  // How often something has undone a write of ours.
  std::uint64_t reverts() const { return reverts_; }

 private:
  struct Told {
    std::shared_ptr<const k8s::Hra> hra;
    std::optional<int> replicas;
    std::vector<std::string> faults;
    MonoTime faults_told;
    std::vector<MonoTime> reverts;  // The latest few.
  };

  Task<> record_faults();
  void on_pool_change(const k8s::ObjectKey& pool);
  void follow_others_scaling(const PoolState& state, Told& told);
  bool lost_jobs(const k8s::Hra& before, const k8s::Hra& after) const;
  void on_revert(const k8s::Hra& hra, const std::string& what);

  Loop& loop_;
  const Cluster& cluster_;
  const Pools& pools_;
  const Authority& authority_;
  bool sets_replicas_;
  Faults faults_;
  k8s::EventRecorder events_;
  std::map<k8s::ObjectKey, Told> told_;
  std::uint64_t reverts_ = 0;
};

}  // namespace autoscaler::scaling
