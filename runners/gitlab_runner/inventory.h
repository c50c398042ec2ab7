#pragma once

#include <set>

#include "k8s/cache/index.h"
#include "k8s/cache/stores.h"
#include "runners/gitlab_runner/records.h"
#include "runners/gitlab_runner/settings.h"

namespace autoscaler::runners::gitlab_runner {

// Where the jobs of the pools in `watched` may run.
k8s::NamespaceSet job_namespaces(const k8s::NamespaceSet& watched, const Settings& settings);

// The pools, and the objects that belong to each. Its arguments must outlive it.
class Inventory {
 public:
  Inventory(Loop& loop, k8s::Client& client, const k8s::NamespaceSet& watched,
            const Settings& settings);

  // Saved manifests have only the first.
  k8s::Stores pool_stores() { return {&singles_, &multis_}; }
  k8s::Stores other_stores() { return {&managers, &jobs, &old_jobs, &bindings}; }

  k8s::Store<Pool>& store(k8s::Kind kind) {
    return kind == single_kind.resource.kind ? singles_ : multis_;
  }
  // Null if there is none.
  PoolPtr find(const PoolId& pool) const;
  std::vector<PoolPtr> pools() const;

  // These leave out pods that have ended.
  std::vector<ManagerPod> managers_of(const Pool& pool) const;
  std::vector<JobPod> jobs_of(const Pool& pool) const;
  bool may_have_jobs_in(const k8s::Namespace& ns) const;

  std::vector<Binding> bindings_of(const Pool& pool) const;

  // With its tokens known, a pool's jobs are told from those of another whose entries have the same
  // names.
  void note_tokens(const PoolId& pool, const Records& records);
  void forget(const PoolId& pool);

  // Emitted when a pool, or its manager or a binding, has changed.
  Signal<PoolId> changed;
  Signal<k8s::Namespace> jobs_changed;

  k8s::Store<ManagerPod> managers;
  k8s::Store<JobPod> jobs;
  k8s::Store<JobPod> old_jobs;  // A selector cannot ask for either of two labels.
  k8s::Store<Binding> bindings;

 private:
  void on_job_change(const k8s::ObjectKey& key);
  std::shared_ptr<const JobPod> find_job(const k8s::ObjectKey& key) const;
  bool is_job_of(const Pool& pool, const JobPod& pod) const;

  Loop& loop_;
  k8s::Store<Pool> singles_;
  k8s::Store<Pool> multis_;
  k8s::Index<PoolId> managers_by_pool_;
  k8s::Index<PoolId> bindings_by_pool_;
  k8s::Index<k8s::Namespace> jobs_by_namespace_;
  std::map<TokenMark, std::set<PoolId>> token_users_;
};

}  // namespace autoscaler::runners::gitlab_runner
