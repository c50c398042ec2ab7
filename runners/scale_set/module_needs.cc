// What scale sets need of the cluster. The chart's rules are tested against this.
#include "runners/lifecycle/needs.h"
#include "runners/scale_set/commands/commands.h"
#include "runners/scale_set/module.h"

namespace autoscaler::runners::scale_set {

using k8s::allow;
using k8s::Permission;

std::vector<k8s::Definition> ScaleSetModule::definitions() const {
  using Type = k8s::Field::Type;
  constexpr std::string_view arc = "ARC's controller chart";
  constexpr std::string_view folder = "scale-sets/";
  return {{set_resource,
           "",
           arc,
           {{"spec.githubConfigUrl", Type::string},
            {"spec.githubConfigSecret", Type::string},
            {"spec.runnerGroup", Type::string},
            {"spec.runnerScaleSetName", Type::string},
            {"spec.runnerScaleSetLabels", Type::strings},
            {"spec.minRunners", Type::integer},
            {"spec.maxRunners", Type::integer}},
           folder},
          {revision_resource, "", arc, {}, folder},
          {runner_resource, "", arc, {}, folder}};
}

std::vector<Permission> permissions_beside_a_set(const k8s::Namespace& ns) {
  return {allow({"create", "delete"}, k8s::pod_resource, ns),
          allow({"get", "list", "create", "patch", "delete"}, k8s::secret_resource, ns),
          allow({"list", "patch"}, k8s::account_resource, ns),
          allow({"list", "patch"}, k8s::role_resource, ns),
          allow({"list", "patch"}, k8s::binding_resource, ns)};
}

std::vector<Permission> ScaleSetModule::permissions(const k8s::Namespace& ns) const {
  std::vector all{allow({"list", "watch"}, set_resource, ns),
                  allow({"list", "watch"}, revision_resource, ns),
                  allow({"list", "watch"}, runner_resource, ns),
                  allow({"list", "watch"}, k8s::pod_resource, ns),
                  allow({"list", "watch"}, listener_resource, ns).situational(),
                  allow({"get"}, k8s::config_map_resource, ns).situational()};
  const scaling::Settings& settings = manager_.settings();
  if (!ns.empty()) {
    // ARC's controller is looked for beside us too.
    all.push_back(allow({"list", "watch"}, k8s::pod_resource, settings.own_namespace)
                      .or_else("ARC's controller is not seen there"));
    all.push_back(allow({"get", "list", "watch", "patch", "delete"}, listener_resource,
                        settings.own_namespace)
                      .situational());
  }
  if (settings.dry_run) {
    all.push_back(allow({"get"}, k8s::secret_resource, ns).situational());
    return all;
  }
  all.insert(
      all.end(),
      {allow({"get", "patch"}, set_resource, ns),
       allow({"get", "create", "patch", "delete"}, revision_resource, ns),
       allow({"get", "create", "patch", "delete"}, runner_resource, ns),
       allow({"get", "patch", "delete"}, listener_resource, ns).situational(),
       allow({"get", "patch"}, k8s::pod_resource, ns).or_else("a drain does not wait for jobs")});
  for (const k8s::Resource& resource : {set_resource, revision_resource, runner_resource}) {
    all.push_back(allow({"patch"}, resource, ns).on("status"));
    // Some clusters ask this of whoever makes an object that holds up its owner's deletion.
    all.push_back(allow({"update"}, resource, ns).on("finalizers").situational());
  }
  // ARC's runner chart grants these in each set's namespace, so `doctor` checks them there.
  for (Permission& permission : permissions_beside_a_set(ns)) {
    all.push_back(std::move(permission).situational());
  }
  std::ranges::move(lifecycle_permissions(ns, settings_.life.protects_busy_runners),
                    std::back_inserter(all));
  if (!manager_.settings().dry_run) {
    std::ranges::move(scaling::budget_permissions(ns, true), std::back_inserter(all));
  }
  return all;
}

}  // namespace autoscaler::runners::scale_set
