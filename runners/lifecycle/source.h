#pragma once

#include "k8s/cache/store.h"
#include "k8s/controller/writer.h"
#include "runners/lifecycle/rules/life.h"
#include "scaling/rules/pool_id.h"

namespace autoscaler::runners {

using scaling::PoolId;

// How the lifecycle reads and marks the objects of one kind of pool.
class RunnerSource {
 public:
  struct StoredPool {
    k8s::ObjectStore* store = nullptr;
    std::shared_ptr<const PoolObject> object;  // Null if there is no such pool.
  };

  virtual ~RunnerSource() = default;

  // It tells what this kind has made from what another has. It is a label's value, or empty.
  virtual std::string_view name() const = 0;
  // find_runner() then gives them back, as the pod's.
  virtual k8s::Writer::Written store_marks(k8s::Writer* writer,
                                           std::shared_ptr<const RunnerPod> pod, Marks marks,
                                           Timestamp now) = 0;
  virtual StoredPool find_pool(const PoolId& pool) = 0;
  // Nothing unless the pod exists, and is a runner of this kind.
  virtual std::optional<Subject> find_runner(const k8s::ObjectKey& pod) const = 0;
  // Whether GitHub has said that a job which ran in `ns` is over.
  virtual bool has_finished(const k8s::Namespace& ns, github::JobId job) const = 0;
};

}  // namespace autoscaler::runners
