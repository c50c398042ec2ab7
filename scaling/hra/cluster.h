#pragma once

#include <vector>

#include "scaling/hra/rules/hra.h"
#include "scaling/targets.h"

namespace autoscaler::scaling::hra {

// The HRAs and their targets. Its arguments must outlive it.
class Cluster {
 public:
  // With `optional`, there are no HRAs while their CRD is missing.
  Cluster(Loop& loop, k8s::Client& client, Targets& targets, const k8s::NamespaceSet& namespaces,
          bool optional);

  // A dry run hears of the same jobs as ARC's webhook server, so it must not see those entries too.
  // Call it before watch().
  void hide_unnamed_jobs() { hides_unnamed_jobs_ = true; }

  // Returns once the first list of every kind is in. Until then, an absent object proves nothing.
  Task<> watch();

  // Whether no watch is known to be broken. While one is, an absent object proves nothing either.
  bool following() const;
  Task<> await_following() const;

  // Why we are not synced, or not following.
  std::string problem() const;

  const std::vector<k8s::ObjectStore*>& stores() const { return stores_; }
  k8s::Store<Hra>& hras() { return hras_; }
  Targets& targets() const { return targets_; }

  // Null if there is no such target.
  std::shared_ptr<const Target> target_of(const Hra& hra) const {
    return targets_.find(hra.target);
  }

 private:
  Hra decode(json::Value object) const;

  Targets& targets_;
  k8s::Store<Hra> hras_;
  std::vector<k8s::ObjectStore*> stores_{&hras_};
  bool hides_unnamed_jobs_ = false;
};

}  // namespace autoscaler::scaling::hra
