// What ARC has left behind, and what this service has.

#include "common/async/blocking.h"
#include "k8s/resources.h"
#include "runners/summerwind/commands/doctor.h"
#include "runners/summerwind/names.h"
#include "scaling/arc_manager.h"

namespace autoscaler::runners::summerwind {
namespace {

using scaling::Checkup;
using scaling::Manager;

constexpr std::string_view arc_group = runner_resource.group();

void check_admission_webhooks(Manager& manager, bool arc_runs, Checkup& checkup) {
  for (const k8s::Resource& resource :
       {k8s::mutating_webhook_resource, k8s::validating_webhook_resource}) {
    const std::string kind = to_lower(resource.kind.str());
    const auto on_object = [&](json::Value object) {
      if (std::ranges::none_of(object["webhooks"].items(), scaling::arc::is_its_webhook)) {
        return;
      }
      const std::string name = kind + ' ' + object["metadata"]["name"].text();
      if (arc_runs) {
        checkup.warn(name,
                     "once ARC's manager stops, this refuses every change to a pool or runner",
                     "before you stop it: kubectl delete " + name);
      } else {
        checkup.fail(name,
                     "ARC's manager is not seen, and without it this refuses every change to a "
                     "pool or runner",
                     "kubectl delete " + name);
      }
    };
    if (const auto listed = block_on(
            manager.loop(), manager.kubernetes().list(resource.collection_path({}), on_object));
        !listed) {
      cannot_check("admission webhooks", listed.error(), checkup);
      return;
    }
  }
}

// Whatever deploys a CRD may delete it with ARC, and every pool and runner goes with it.
std::string missing_protection(json::Value metadata) {
  const json::Value labels = metadata["labels"];
  const json::Value annotations = metadata["annotations"];
  if (annotations["meta.helm.sh/release-name"].present() &&
      annotations["helm.sh/resource-policy"].string() != "keep") {
    return "helm.sh/resource-policy=keep";
  }
  if ((annotations["argocd.argoproj.io/tracking-id"].present() ||
       labels["argocd.argoproj.io/instance"].present()) &&
      annotations["argocd.argoproj.io/sync-options"].text().find("Delete=false") ==
          std::string::npos) {
    return "argocd.argoproj.io/sync-options=Delete=false,Prune=false";
  }
  return labels["kustomize.toolkit.fluxcd.io/name"].present() &&
                 annotations["kustomize.toolkit.fluxcd.io/prune"].string() != "disabled"
             ? "kustomize.toolkit.fluxcd.io/prune=disabled"
             : "";
}

void check_definitions(Manager& manager, Checkup& checkup) {
  for (const k8s::Definition& definition : manager.definitions()) {
    const k8s::Resource& resource = definition.resource;
    if (resource.group() != arc_group) {
      continue;
    }
    const std::string name = fmt::format("{}.{}", resource.plural, arc_group);
    const auto body = block_on(
        manager.loop(), manager.kubernetes().get(
                            k8s::definition_resource.object_path({.name = k8s::ObjectName(name)}),
                            "PartialObjectMetadata"));
    if (!body && !body.error().not_found()) {
      cannot_check("CRDs", body.error(), checkup);
      return;
    }
    const auto crd = json::Document::parse(body ? *body : "{}");
    if (const std::string missing = crd ? missing_protection(crd->root()["metadata"]) : "";
        !missing.empty()) {
      checkup.warn(name, "removing what installed this CRD would delete it, with all its objects",
                   fmt::format("kubectl annotate --overwrite crd {} {}", name, missing));
    }
  }
}

}  // namespace

void check_leftovers(Manager& manager, Checkup& checkup) {
  const std::string presence = scaling::arc::look_for_manager(manager).sign;
  checkup.begin("leftovers");
  if (!presence.empty()) {
    checkup.warn("runners", "no pod is made here meanwhile: " + presence,
                 "stop ARC's manager, as docs/takeover.md describes");
  }
  check_admission_webhooks(manager, !presence.empty(), checkup);
  check_definitions(manager, checkup);
  checkup.pass("nothing of ARC's is in the way");
}

void check_pod_maker(Manager& manager, Checkup& checkup) {
  std::vector<std::pair<PoolId, bool>> pools;  // Each with whether its count is heeded.
  for (const scaling::TargetKind& kind : manager.targets().kinds()) {
    const auto& store = manager.targets().store(kind.resource.kind);
    for (const k8s::ObjectKey& key : store.keys()) {
      if (const auto target = store.find(key); target->pods_were_ours) {
        pools.emplace_back(PoolId{kind.resource.kind, key}, target->count_is_heeded);
      }
    }
  }
  if (pools.empty()) {
    return;
  }
  checkup.begin("runners");
  const scaling::Presence presence = scaling::arc::look_for_manager(manager);
  if (!presence.sign.empty() || scaling::arc::is_kept_out(manager)) {
    checkup.pass("another process makes the pods");
    return;
  }
  // Without the Lease to go by, only a count that nobody has heeded shows it.
  const bool sees_lease = manager.settings().arc_lease && !presence.forbidden;
  for (const auto& [pool, is_heeded] : pools) {
    if (sees_lease || !is_heeded) {
      checkup.fail(pool.str(), std::string(scaling::arc::no_pod_maker),
                   std::string(scaling::arc::no_pod_maker_fix));
    }
  }
}

}  // namespace autoscaler::runners::summerwind
