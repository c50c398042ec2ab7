#pragma once

#include <functional>
#include <map>
#include <set>

#include "k8s/cache/index.h"
#include "k8s/cache/store.h"
#include "runners/summerwind/views.h"
#include "scaling/settings.h"

namespace autoscaler::runners::summerwind {

// The objects that make up runners, and how they belong together. A runner is a pool's by its chain
// of owners. Labels only say who may adopt an object that has none. Its arguments must outlive it.
class Inventory {
 public:
  Inventory(Loop& loop, k8s::Client& client, const scaling::Settings& settings);

  // Lists every kind anew and follows it. It returns once the lists are in.
  Task<> read();

  // Each is emitted after one of its objects has changed. A RunnerDeployment's controllers watch
  // its sets themselves.
  Signal<k8s::ObjectKey> runner_changed;
  Signal<PoolId> pool_changed;

  std::vector<PoolId> all_pools() const;
  std::set<k8s::ObjectKey> all_runners() const;

  // Null for a kind that has no replicas, and for a set that is some pool's part.
  WorkloadPtr find(const PoolId& pool) const;
  std::vector<WorkloadPtr> replica_sets_of(const Workload& deployment) const;
  std::vector<k8s::ObjectKey> runners_of(const Workload& set) const;
  // The runners, present or past, whose claims a RunnerSet retains.
  std::set<k8s::ObjectKey> claim_holders_of(const Workload& set) const;

  // The objects of a kind that say that they are the pool's, and have no owner.
  std::set<k8s::ObjectKey> orphans_of(const PoolId& pool, Kind kind) const;

  RunnerObjects objects_of(const k8s::ObjectKey& runner) const;
  std::optional<PoolId> pool_of(const RunnerObjects& objects) const;
  // The template of its Runner or RunnerSet; null if that does not exist.
  std::shared_ptr<const Template> source_of(const RunnerObjects& objects) const;

  const std::vector<k8s::ObjectStore*>& stores() const { return stores_; }
  k8s::Store<Workload>& workloads(Kind kind) { return workloads_.at(kind); }

  k8s::Store<Runner> runners;
  k8s::Store<StatefulSet> stateful_sets;
  k8s::Store<Pod> pods;
  k8s::Store<TokenSecret> secrets;
  k8s::Store<VolumeClaim> claims;
  k8s::Store<Volume> volumes;

 private:
  template <typename Group>
  using Index = k8s::Index<Group>;

  void follow_stores();
  void on_replica_set_change(const k8s::ObjectKey& key);
  void on_claim_change(const k8s::ObjectKey& key);
  // `object` is null if it has gone.
  void note_loss(const k8s::ObjectStore& store, const k8s::ObjectKey& key, const Adoptable* object);
  PoolId root_of(const k8s::ObjectKey& replica_set) const;

  std::map<Kind, k8s::Store<Workload>> workloads_;
  std::vector<k8s::ObjectStore*> stores_{&runners, &stateful_sets, &pods,
                                         &secrets, &claims,        &volumes};
  Index<k8s::ObjectKey> sets_by_deployment_;
  Index<k8s::Uid> runners_by_owner_;
  Index<k8s::Uid> stateful_sets_by_owner_;
  Index<k8s::Uid> pods_by_owner_;
  std::map<Kind, Index<PoolId>> orphans_;
  Index<k8s::ObjectKey> claims_by_runner_;
  Index<k8s::ObjectKey> retained_claims_by_set_;
};

}  // namespace autoscaler::runners::summerwind
