#pragma once

#include <string>

#include "k8s/cache/store.h"
#include "k8s/resources.h"

namespace autoscaler::scaling {

// The kinds that scaling follows. `client` must outlive it.
class Cluster {
 public:
  // A dry run hears of the same jobs as ARC's webhook server, so it must not see those entries too.
  enum class UnnamedJobs : std::uint8_t { seen, hidden };

  // `ns` is empty for all namespaces.
  Cluster(Loop& loop, k8s::Client& client, const k8s::Namespace& ns,
          UnnamedJobs unnamed = UnnamedJobs::seen);

  void start();

  // Set once the first list of every kind is in. Until then, an absent object proves nothing.
  const Latch& synced() const { return synced_; }

  // Whether no watch is known to be broken. While one is, an absent object proves nothing either.
  bool following() const;
  Task<> await_following() const;

  // Why we are not synced, or not following.
  std::string problem() const;

  const std::vector<k8s::ObjectStore*>& stores() const { return stores_; }
  k8s::Store<k8s::Hra>& hras() { return hras_; }
  k8s::Store<k8s::Target>& targets(k8s::TargetKind kind) {
    return kind == k8s::TargetKind::runner_set ? runner_sets_ : runner_deployments_;
  }
  const k8s::Store<k8s::Target>& targets(k8s::TargetKind kind) const {
    return kind == k8s::TargetKind::runner_set ? runner_sets_ : runner_deployments_;
  }

  // Null if there is no such target.
  std::shared_ptr<const k8s::Target> target_of(const k8s::Hra& hra) const {
    return targets(hra.target.kind).find(hra.target.key);
  }

 private:
  Task<> await_first_lists();

  Loop& loop_;
  k8s::Store<k8s::Hra> hras_;
  k8s::Store<k8s::Target> runner_deployments_;
  k8s::Store<k8s::Target> runner_sets_;
  std::vector<k8s::ObjectStore*> stores_{&hras_, &runner_deployments_, &runner_sets_};
  Latch synced_;
};

}  // namespace autoscaler::scaling
