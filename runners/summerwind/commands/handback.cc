#include "runners/summerwind/commands/handback.h"

#include "runners/lifecycle/handback.h"
#include "runners/summerwind/codec.h"
#include "runners/summerwind/render/manifests.h"

namespace autoscaler::runners::summerwind {
namespace {

using scaling::Manager;

// Our finalizer is all that keeps the garbage collector from the jobs of a pool that is being
// deleted.
std::optional<Change> release(const Workload& pool, const k8s::ApiResult<Changes>& busy_pods) {
  if (!pool.has_finalizer(finalizer::pool)) {
    return std::nullopt;
  }
  constexpr std::size_t shortest_stem = 50;  // Of a pod's name, when its pool's is too long for it.
  const std::string stem = (pool.key.name.str() + '-').substr(0, shortest_stem);
  if (pool.deleting && !busy_pods) {
    return Change{.advice = "being deleted, and may have jobs: " + busy_pods.error().message};
  }
  if (pool.deleting && std::ranges::any_of(*busy_pods, [&](const auto& pod) {
        return pod.first.ns == pool.key.ns && pod.first.name.str().starts_with(stem);
      })) {
    return Change{.advice = "being deleted; run this again once its jobs have ended"};
  }
  return Change{remove_finalizers(pool, {finalizer::pool})};
}

// Only its owner knows which image would do instead, so this changes nothing.
std::optional<Change> with_advice(std::optional<Change> change, const PoolObject& pool,
                                  const Template& source) {
  if (source.registers != Registers::just_in_time || pool.deleting) {
    return change;
  }
  change = change.value_or(Change());
  change->advice = fmt::format(
      "ARC cannot register runners just in time; remove the annotation {}, and any image or "
      "command that needs it",
      annotation::registration);
  return change;
}

// ARC unregisters a pod that is marked to go, but deletes it only through its StatefulSet.
std::optional<Change> retire(const Pod& pod, Timestamp now) {
  if (!pod.owner || pod.owner->kind != kinds::runner_set || pod.deleting) {
    return std::nullopt;
  }
  if (pod.stopped || pod.marks.unregistered) {
    return Change{.removal = true};
  }
  return Change{.patch = pod.retired
                             ? std::nullopt
                             : std::optional(annotate(pod, mark::retired, format_timestamp(now))),
                .advice = "leaving; run this again once ARC has unregistered it"};
}

}  // namespace

std::vector<scaling::Handback::Object> hand_back_runners(Manager& manager) {
  std::vector<scaling::Handback::Object> done;
  const Edit find_busy = [](json::Value object) {
    const Pod pod = decode_pod(object);
    return !pod.stopped && pod.marks.busy_since && !pod.marks.job_ended ? std::optional(Change())
                                                                        : std::nullopt;
  };
  const auto busy_pods =
      plan(manager, k8s::pod_resource, manager.settings().namespaces, {label::runner}, find_busy);
  for (const Kind kind : {kinds::deployment, kinds::runner_set, kinds::replica_set}) {
    const Edit let_go = [&](json::Value object) {
      const Workload pool = decode_workload(object, kind, {});
      const auto change = release(pool, busy_pods);
      return pool.owner && pool.owner->kind == kinds::deployment
                 ? change
                 : with_advice(change, pool, pool.source);
    };
    edit_all(manager, resource_of(kind), "", let_go, done);
  }
  const Edit advise = [](json::Value object) {
    const Runner runner = decode_runner(object);
    return runner.is_pooled() ? std::nullopt : with_advice(std::nullopt, runner, runner.source);
  };
  edit_all(manager, runner_resource, "", advise, done);
  const Edit leave = [&](json::Value object) {
    return retire(decode_pod(object), manager.loop().timestamp());
  };
  edit_all(manager, k8s::pod_resource, label::runner_set, leave, done);
  remove_protection(manager, label::runner, done);
  return done;
}

}  // namespace autoscaler::runners::summerwind
