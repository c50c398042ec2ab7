#pragma once

#include <cstddef>
#include <map>
#include <vector>

#include "scaling/hra/rules/routing/pool.h"

namespace autoscaler::scaling::hra {

// Pools by scope and label. Closed pools are here too: they explain a refusal.
class PoolIndex {
 public:
  void add(const PoolPtr& pool);
  void remove(const Pool& pool);

  // The pools that may serve the job's scopes and have all its labels. It looks only at the pools
  // that have the job's rarest label.
  std::vector<PoolPtr> matching(const github::Job& job) const;
  bool has_match(const github::Job& job) const { return !first_matches(job, 1).empty(); }

  // Up to `count` pools of the job's scopes that lack the fewest of its labels, of a bounded
  // sample.
  std::vector<PoolPtr> nearest(const github::Job& job, std::size_t count) const;

  // With its labels, these are all of a job that matching() goes by.
  std::vector<Scope> scopes_with_pools(const github::Job& job) const;

  // It rises with every change.
  std::uint64_t generation() const { return generation_; }

 private:
  using Members = std::map<k8s::ObjectKey, PoolPtr>;
  struct ScopeIndex {
    // The pools with each of the job's labels that any pool has, rarest first; then all the pools.
    std::vector<const Members*> lists_for(const github::Job& job) const;

    Members all;
    std::map<github::Label, Members> by_label;
  };

  std::vector<PoolPtr> first_matches(const github::Job& job, std::size_t count) const;
  std::vector<const ScopeIndex*> scopes_for(const github::Job& job) const;

  std::map<Scope, ScopeIndex> scopes_;
  std::uint64_t generation_ = 0;
};

// The job's labels that the pool does not have.
std::vector<github::Label> missing_labels(const Pool& pool, const github::Job& job);

}  // namespace autoscaler::scaling::hra
