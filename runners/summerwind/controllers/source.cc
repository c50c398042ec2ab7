#include "runners/summerwind/controllers/source.h"

#include "runners/lifecycle/marks_codec.h"

namespace autoscaler::runners::summerwind {

k8s::Writer::Written Source::store_marks(k8s::Writer* writer, std::shared_ptr<const RunnerPod> pod,
                                         Marks marks, Timestamp now) {
  return writer->patch(&inventory_.pods, pod->key, marks_patch(*pod, marks, now));
}

RunnerSource::StoredPool Source::find_pool(const PoolId& pool) {
  if (pool.kind == kinds::runner) {
    return {&inventory_.runners, inventory_.runners.find(pool.key)};
  }
  return {&inventory_.workloads(pool.kind), inventory_.find(pool)};
}

RunnerSnapshot Source::read(const k8s::ObjectKey& runner) const {
  RunnerSnapshot snapshot{inventory_.objects_of(runner)};
  snapshot.source = inventory_.source_of(snapshot);
  if (const auto pool = inventory_.pool_of(snapshot); pool && pool->kind == kinds::runner) {
    snapshot.pool_is_deleted = snapshot.runner->deleting;
  } else if (pool) {
    const WorkloadPtr workload = inventory_.find(*pool);
    snapshot.pool_is_deleted = !workload || workload->deleting;
  }
  return snapshot;
}

std::optional<Subject> Source::find_runner(const k8s::ObjectKey& pod) const {
  const RunnerSnapshot snapshot = read(pod);
  if (!snapshot.is_ours()) {
    return std::nullopt;
  }
  const auto pool = inventory_.pool_of(snapshot);
  return Subject{.pod = snapshot.pod,
                 .pool = pool,
                 .is_owned = snapshot.source != nullptr,
                 .leaving_since = snapshot.leaving_since(),
                 .is_deleted = snapshot.pool_is_deleted,
                 .has_successor = pool && pool->kind == kinds::runner && !snapshot.pool_is_deleted,
                 .job = pool ? driver_.job_on(*pool, snapshot.pod->runner_name) : std::nullopt};
}

}  // namespace autoscaler::runners::summerwind
