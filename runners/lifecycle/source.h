#pragma once

#include "k8s/cache/store.h"
#include "runners/lifecycle/rules/life.h"
#include "scaling/rules/pool_id.h"

namespace autoscaler::runners {

using scaling::PoolId;

// How the lifecycle reads the objects of one kind of pool.
class RunnerSource {
 public:
  struct StoredPool {
    k8s::ObjectStore* store = nullptr;
    std::shared_ptr<const PoolObject> object;  // Null if there is no such pool.
  };

  virtual ~RunnerSource() = default;

  virtual k8s::ObjectStore& pods() = 0;
  virtual StoredPool find_pool(const PoolId& pool) = 0;
  // Nothing unless the pod exists, and is a runner of this kind.
  virtual std::optional<Subject> find_runner(const k8s::ObjectKey& pod) const = 0;
  // Whether GitHub has said that the job is over.
  virtual bool has_finished(github::JobId job) const = 0;
};

}  // namespace autoscaler::runners
