#include "runners/summerwind/commands/handback.h"

#include "common/async/blocking.h"
#include "k8s/codec.h"
#include "runners/lifecycle/drains/disruption_budgets.h"
#include "runners/lifecycle/marks_codec.h"
#include "runners/summerwind/codec.h"
#include "runners/summerwind/render/manifests.h"

namespace autoscaler::runners::summerwind {
namespace {

using scaling::Manager;

// What an object needs.
struct Change {
  std::optional<json::Text> patch;
  bool removal = false;
  std::string advice;
};
using Edit = std::function<std::optional<Change>(json::Value)>;

using Changes = std::vector<std::pair<k8s::ObjectKey, Change>>;

k8s::ApiResult<Changes> plan(Manager& manager, const k8s::Resource& resource,
                             const k8s::Namespace& ns, k8s::Selectors selectors, const Edit& edit) {
  Changes changes;
  const auto on_object = [&](json::Value object) {
    if (auto change = edit(object)) {
      changes.emplace_back(k8s::key_of(object), std::move(*change));
    }
  };
  const auto listed =
      block_on(manager.loop(), manager.kubernetes().list(resource.collection_path(ns), on_object,
                                                         {.selectors = std::move(selectors)}));
  return listed ? k8s::ApiResult<Changes>(std::move(changes)) : listed.error();
}

// Returns why it failed, or "".
std::string make(Manager& manager, const k8s::Resource& resource, const k8s::ObjectKey& key,
                 Change change, const Edit& edit) {
  constexpr int max_attempts = 10;
  k8s::Client& client = manager.kubernetes();
  const std::string path = resource.object_path(key);
  for (int attempt = 1; !manager.settings().dry_run && (change.patch || change.removal);
       ++attempt) {
    const auto written =
        block_on(manager.loop(), change.patch ? client.merge_patch(path, change.patch->str())
                                              : client.remove(path, "{}", MonoTime::max()));
    if (written || written.error().not_found()) {
      break;
    }
    // Releasing a pool that is being deleted sets the garbage collector to work on its parts.
    const auto again = written.error().conflict() && attempt < max_attempts
                           ? plan(manager, resource, key.ns, {.name = key.name}, edit)
                           : written.error();
    if (!again) {
      return again.error().message;
    }
    change = again->empty() ? Change() : again->front().second;
  }
  return "";
}

// It fails only if the kind cannot be listed.
k8s::ApiResult<> edit_all(Manager& manager, const k8s::Resource& resource, std::string_view kind,
                          const std::string& selector, const Edit& edit,
                          std::vector<scaling::Handback::Object>& done) {
  const auto changes =
      plan(manager, resource, manager.settings().watch_namespace, {selector}, edit);
  if (!changes) {
    return changes.error();
  }
  for (const auto& [key, change] : *changes) {
    done.push_back({fmt::format("{} {}", kind, key.str()),
                    make(manager, resource, key, change, edit), change.advice});
  }
  return Ok{};
}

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

// ARC would never take it off, and the pod would hold its node for as long as it lives.
std::optional<Change> unprotect(const Pod& pod, Timestamp now) {
  Marks marks = pod.marks;
  marks.is_protected = false;
  marks.job_name.clear();
  return marks != pod.marks ? std::optional(Change{marks_patch(pod, marks, now)}) : std::nullopt;
}

std::optional<Change> remove_if_ours(json::Value budget) {
  return k8s::key_of(budget).name.str() == disruption_budget_name
             ? std::optional(Change{.removal = true})
             : std::nullopt;
}

}  // namespace

std::vector<scaling::Handback::Object> hand_back_runners(Manager& manager) {
  std::vector<scaling::Handback::Object> done;
  const auto note = [&](const k8s::Resource& resource, const k8s::ApiResult<>& listed) {
    // A role that may not list these is enough where no runner was ever made.
    if (!listed && !listed.error().not_found() && (!listed.error().forbidden() || !done.empty())) {
      done.push_back({std::string(resource.plural), listed.error().message});
    }
  };
  const Edit find_busy = [](json::Value object) {
    const Pod pod = decode_pod(object);
    return !pod.stopped && pod.marks.busy_since && !pod.marks.job_ended ? std::optional(Change())
                                                                        : std::nullopt;
  };
  const auto busy_pods = plan(manager, k8s::pod_resource, manager.settings().watch_namespace,
                              {label::runner}, find_busy);
  for (const Kind kind : {kinds::deployment, kinds::runner_set, kinds::replica_set}) {
    const Edit let_go = [&](json::Value object) {
      return release(decode_workload(object, kind, {}), busy_pods);
    };
    note(resource_of(kind), edit_all(manager, resource_of(kind), kind.str(), "", let_go, done));
  }
  const Edit leave = [&](json::Value object) {
    return retire(decode_pod(object), manager.loop().timestamp());
  };
  note(k8s::pod_resource,
       edit_all(manager, k8s::pod_resource, "Pod", label::runner_set, leave, done));
  const Edit expose = [&](json::Value object) {
    return unprotect(decode_pod(object), manager.loop().timestamp());
  };
  note(k8s::pod_resource,
       edit_all(manager, k8s::pod_resource, "Pod", mark::busy_label, expose, done));
  // Without the right to list them, it has made none.
  const k8s::Resource& budgets = k8s::disruption_budget_resource;
  if (const auto listed = edit_all(manager, budgets, budgets.kind.str(), "", remove_if_ours, done);
      !listed && !listed.error().forbidden()) {
    note(budgets, listed);
  }
  return done;
}

}  // namespace autoscaler::runners::summerwind
