// What runners need of the cluster. The chart's rules are tested against this.

#include "runners/lifecycle/needs.h"
#include "runners/summerwind/accounts.h"
#include "runners/summerwind/module.h"
#include "runners/summerwind/names.h"
#include "scaling/arc_manager.h"

namespace autoscaler::runners::summerwind {
namespace {

using k8s::allow;
using k8s::Permission;

// `runner` is the path to the runner's settings.
std::vector<k8s::Field> target_fields(const std::string& runner) {
  using Type = k8s::Field::Type;
  return {{runner + "enterprise", Type::string},
          {runner + "organization", Type::string},
          {runner + "repository", Type::string},
          {runner + "group", Type::string},
          {runner + "labels", Type::strings},
          {runner + "ephemeral", Type::boolean},
          {"spec.template.spec.nodeSelector", Type::string_map}};
}

void add_for_runners(const k8s::Namespace& ns, std::vector<Permission>& all) {
  all.push_back(allow({"get", "patch"}, deployment_resource, ns));
  all.push_back(
      allow({"get", "patch"}, runner_set_resource, ns).or_else("RunnerSets get no runners"));
  for (const k8s::Resource& resource :
       {replica_set_resource, runner_resource, k8s::pod_resource, k8s::secret_resource}) {
    all.push_back(allow({"get", "list", "watch", "create", "patch", "delete"}, resource, ns));
  }
  for (const k8s::Resource& resource :
       {deployment_resource, runner_set_resource, replica_set_resource, runner_resource}) {
    all.push_back(allow({"patch"}, resource, ns).on("status"));
    // Some clusters ask this of whoever makes an object that holds up its owner's deletion.
    all.push_back(allow({"update"}, resource, ns).on("finalizers").situational());
  }
  all.insert(
      all.end(),
      {allow({"list", "watch", "patch", "delete"}, k8s::stateful_set_resource, ns),
       allow({"list", "watch", "create", "delete"}, k8s::claim_resource, ns),
       allow({"list", "watch", "patch"}, k8s::volume_resource).or_else("no volume is reused"),
       allow({"patch"}, k8s::claim_resource, ns)
           .or_else("a change to a RunnerSet's retention policy holds up its runners"),
       // After a conflict.
       allow({"get"}, k8s::volume_resource).situational(),
       allow({"get"}, k8s::stateful_set_resource, ns).situational(),
       allow({"get"}, k8s::claim_resource, ns).situational()});
}

void add_for_runner_accounts(const k8s::Namespace& ns, bool has_hook,
                             std::vector<Permission>& all) {
  // Only a template in the mode kubernetes needs these, and `doctor` checks them there.
  for (Permission& permission : kubernetes_mode_permissions(ns)) {
    all.push_back(std::move(permission).situational());
  }
  all.push_back(allow({"get", "update"}, runner_resource, ns).on("status").situational());
  if (has_hook) {
    for (Permission& permission : account_permissions(ns)) {
      all.push_back(std::move(permission).or_else("the status hook needs a serviceAccountName"));
    }
  }
}

}  // namespace

std::vector<k8s::Definition> SummerwindModule::definitions() const {
  const std::string_view arc = scaling::arc::name;
  std::vector<k8s::Definition> definitions{
      {deployment_resource, "", arc, target_fields("spec.template.spec.")},
      {runner_set_resource, "no pool can be a RunnerSet", arc, target_fields("spec.")}};
  if (makes_runners()) {
    definitions.insert(definitions.end(),
                       {{replica_set_resource, "", arc}, {runner_resource, "", arc}});
  }
  return definitions;
}

std::vector<Permission> SummerwindModule::permissions(const k8s::Namespace& ns) const {
  const scaling::Settings& settings = manager_.settings();
  if (!makes_runners()) {
    return {};
  }
  std::vector<Permission> all = scaling::arc::gate_permissions(settings);
  if (settings.dry_run) {
    return all;
  }
  add_for_runners(ns, all);
  add_for_runner_accounts(ns, settings_.pods.status_update_hook, all);
  std::ranges::move(lifecycle_permissions(ns, settings_.life.protects_busy_runners),
                    std::back_inserter(all));
  if (const auto& lease = settings.arc_lease;
      lease && (lease->ns.empty() || ns.empty() || lease->ns == ns)) {
    all.push_back(allow({"update"}, k8s::lease_resource, ns.empty() ? lease->ns : ns)
                      .named(lease->name)
                      .or_else("ARC's manager would not wait if it returned"));
  }
  // With these, `doctor` finds what ARC has left behind.
  all.insert(all.end(), {allow({"list"}, k8s::mutating_webhook_resource).situational(),
                         allow({"list"}, k8s::validating_webhook_resource).situational(),
                         allow({"get"}, k8s::definition_resource).situational()});
  return all;
}

}  // namespace autoscaler::runners::summerwind
