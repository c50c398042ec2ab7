#include "runners/evryfs/controllers/source.h"

namespace autoscaler::runners::evryfs {

k8s::Writer::Written Source::store_marks(k8s::Writer* writer, std::shared_ptr<const RunnerPod> pod,
                                         Marks marks, Timestamp now) {
  // It is one that find_runner() gave.
  return writer->patch(&inventory_.pods, pod->key,
                       pod_marks_patch(static_cast<const Pod&>(*pod), marks, now));
}

std::optional<Subject> Source::find_runner(const k8s::ObjectKey& key) const {
  const PodPtr stored = inventory_.pods.find(key);
  const PoolPtr pool = stored ? inventory_.pool_of(*stored) : nullptr;
  if (!stored || !is_ours(*stored, pool.get())) {
    return std::nullopt;
  }
  auto pod = std::make_shared<Pod>(*stored);
  Subject subject{.pod = pod,
                  .leaving_since = pod->retired ? pod->retired : pod->deleted,
                  .is_deleted = !pool || pool->deleting};
  if (!pool) {
    return subject;
  }
  // The Secret that it was made with may have been revoked since.
  if (pool->registration &&
      (!pod->registration || pod->registration->scope == pool->registration->scope)) {
    pod->registration = pool->registration;
  }
  subject.pool = pool_id(pool->key);
  subject.is_owned = true;
  subject.job = driver_.job_on(pool_id(pool->key), pod->runner_name);
  return subject;
}

}  // namespace autoscaler::runners::evryfs
