#include "runners/lifecycle/handback.h"

#include "common/async/blocking.h"
#include "k8s/codec.h"
#include "k8s/resources.h"
#include "runners/lifecycle/drains/disruption_budgets.h"
#include "runners/lifecycle/marks_codec.h"
#include "runners/lifecycle/names.h"

namespace autoscaler::runners {
namespace {

using scaling::Manager;
using Done = std::vector<scaling::Handback::Object>;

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

void make_all(Manager& manager, const k8s::Resource& resource,
              const k8s::ApiResult<Changes>& changes, const Edit& edit, Done& done) {
  if (!changes) {
    // A role that may not list these is enough where no runner was ever made.
    if (!changes.error().not_found() && (!changes.error().forbidden() || !done.empty())) {
      done.push_back({std::string(resource.plural), changes.error().message});
    }
    return;
  }
  for (const auto& [key, change] : *changes) {
    done.push_back({k8s::ObjectRef{resource.kind, key}.str(),
                    make(manager, resource, key, change, edit), change.advice});
  }
}

// ARC would never take it off, and the pod would hold its node for as long as it lives.
std::optional<Change> unprotect(json::Value object, Timestamp now) {
  RunnerPod pod;
  k8s::decode_metadata(object, pod, {});
  read_marks(object, pod);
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

k8s::ApiResult<Changes> plan(Manager& manager, const k8s::Resource& resource,
                             const k8s::NamespaceSet& namespaces, k8s::Selectors selectors,
                             const Edit& edit) {
  Changes changes;
  const auto on_object = [&](json::Value object) {
    if (auto change = edit(object)) {
      changes.emplace_back(k8s::key_of(object), std::move(*change));
    }
  };
  const auto listed =
      block_on(manager.loop(), manager.kubernetes().list_in(resource, namespaces, on_object,
                                                            {.selectors = std::move(selectors)}));
  return listed ? k8s::ApiResult<Changes>(std::move(changes)) : listed.error();
}

void edit_all(Manager& manager, const k8s::Resource& resource, const std::string& selector,
              const Edit& edit, Done& done) {
  make_all(manager, resource,
           plan(manager, resource, manager.settings().namespaces, {selector}, edit), edit, done);
}

void remove_protection(Manager& manager, std::string_view label, Done& done) {
  edit_all(
      manager, k8s::pod_resource, fmt::format("{},{}", label, mark::busy_label),
      [&](json::Value pod) { return unprotect(pod, manager.loop().timestamp()); }, done);
  const k8s::Resource& budgets = k8s::disruption_budget_resource;
  const auto changes = plan(manager, budgets, manager.settings().namespaces, {}, remove_if_ours);
  // Without the right to list them, it has made none.
  if (changes || !changes.error().forbidden()) {
    make_all(manager, budgets, changes, remove_if_ours, done);
  }
}

}  // namespace autoscaler::runners
