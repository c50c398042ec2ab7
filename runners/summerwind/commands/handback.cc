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

std::string make(Manager& manager, const std::string& path, const Change& change) {
  if (manager.settings().dry_run || (!change.patch && !change.removal)) {
    return "";
  }
  k8s::Client& client = manager.kubernetes();
  const auto written =
      block_on(manager.loop(), change.patch ? client.merge_patch(path, change.patch->str())
                                            : client.remove(path, "{}", MonoTime::max()));
  return written || written.error().not_found() ? "" : written.error().message;
}

// It fails only if the kind cannot be listed.
k8s::ApiResult<> edit_all(Manager& manager, const k8s::Resource& resource, std::string_view kind,
                          const std::string& selector, const Edit& edit,
                          std::vector<scaling::Handback::Object>& done) {
  std::vector<std::pair<k8s::ObjectKey, Change>> changes;
  const auto listed = block_on(
      manager.loop(),
      manager.kubernetes().list(resource.collection_path(manager.settings().watch_namespace),
                                [&](json::Value object) {
                                  if (auto change = edit(object)) {
                                    changes.emplace_back(k8s::key_of(object), std::move(*change));
                                  }
                                },
                                {.selectors = {selector}}));
  if (!listed) {
    return listed.error();
  }
  for (const auto& [key, change] : changes) {
    done.push_back({fmt::format("{} {}", kind, key.str()),
                    make(manager, resource.object_path(key), change), change.advice});
  }
  return Ok{};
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
  for (const Kind kind : {kinds::deployment, kinds::runner_set, kinds::replica_set}) {
    const Edit release = [kind](json::Value object) {
      const Workload workload = decode_workload(object, kind, {});
      return workload.has_finalizer(finalizer::pool)
                 ? std::optional(Change{remove_finalizers(workload, {finalizer::pool})})
                 : std::nullopt;
    };
    note(resource_of(kind), edit_all(manager, resource_of(kind), kind.str(), "", release, done));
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
