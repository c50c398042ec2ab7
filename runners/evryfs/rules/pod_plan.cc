#include "runners/evryfs/rules/pod_plan.h"

#include "runners/lifecycle/rules/life.h"

namespace autoscaler::runners::evryfs {

bool belongs_to(const Pod& pod, const Pool& pool) {
  return pod.is_owned_by(pool) ||
         (!pod.owner && pod.has_finalizer(pod_finalizer) && !pod.deleting && !pool.deleting);
}

bool is_ours(const Pod& pod, const Pool* pool) {
  const bool is_held = pod.has_finalizer(pod_finalizer);
  if (pool == nullptr) {
    return is_held && pod.deleting;
  }
  // An evicted pod without the finalizer is only kept for its owner to read.
  return pod.owner && (is_held || !pod.is_evicted);
}

PodPlan plan_pod(const Pod& pod, const Pool* pool, const Standing& standing,
                 const Settings& settings, Timestamp now) {
  if (pool != nullptr && pool->registration && (!pod.owner || !pod.hash) && !pod.stopped) {
    return {Action::adopt};
  }
  const bool is_held = pod.has_finalizer(pod_finalizer);
  if (!is_ours(pod, pool)) {
    return {pool != nullptr && pod.stopped && !pod.deleting &&
                    (settings.deletes_evicted_pods || !pod.is_evicted)
                ? Action::delete_pod
                : Action::wait};
  }
  if (!pod.retired && !pod.deleted && !pod.stopped) {
    return {is_held ? Action::wait : Action::hold};
  }
  if (!standing.may_delete) {
    return {};
  }
  if (!pod.deleted && (settings.deletes_evicted_pods || !pod.is_evicted)) {
    return {Action::delete_pod};
  }
  if (is_held) {
    return {standing.may_release ? Action::release : Action::wait};
  }
  if (!pod.deleted || !pod.finalizers.empty()) {
    return {};
  }
  const Timestamp overdue = *pod.deleted + node_patience;
  return now >= overdue ? PodPlan{Action::force} : PodPlan{.changes_at = overdue};
}

}  // namespace autoscaler::runners::evryfs
