// What HRAs need of the cluster. The chart's rules are tested against this.

#include "k8s/resources.h"
#include "scaling/arc_manager.h"
#include "scaling/hra/module.h"

namespace autoscaler::scaling::hra {
namespace {

using k8s::allow;

constexpr const char* only_github_knows = "only GitHub tells which runners have jobs";

// The service can do without the rights to a kind that need not be installed.
k8s::Permission on_targets(const TargetKind& kind, k8s::Permission permission,
                           std::string_view loss) {
  if (kind.optional) {
    return std::move(permission).or_else(fmt::format("{}s {}", kind.resource.kind.str(), loss));
  }
  return permission;
}

void add_for_autoscaler(const Settings& settings, const Targets& targets, const k8s::Namespace& ns,
                        std::vector<k8s::Permission>& all) {
  all.push_back(allow({"patch"}, hra_resource, ns).on("status"));
  for (const TargetKind& kind : targets.kinds()) {
    all.push_back(on_targets(kind, allow({"get", "patch"}, kind.resource, ns), "cannot be scaled"));
    if (kind.runner_resource) {
      all.push_back(allow({"list"}, *kind.runner_resource, ns)
                        .or_else("PercentageRunnersBusy goes by pods alone"));
    }
  }
  std::ranges::move(budget_permissions(ns, !settings.dry_run), std::back_inserter(all));
  std::ranges::move(arc::gate_permissions(settings), std::back_inserter(all));
}

}  // namespace

std::vector<k8s::Definition> HraModule::definitions() const {
  using Type = k8s::Field::Type;
  std::vector<k8s::Definition> definitions{
      {.resource = hra_resource,
       .without = has_controllers() ? "" : only_github_knows,
       .comes_with = arc::name,
       .saved_fields = {{"spec.scaleTargetRef", Type::object},
                        {"spec.scaleTargetRef.name", Type::string},
                        {"spec.minReplicas", Type::integer},
                        {"spec.maxReplicas", Type::integer},
                        {"spec.scaleUpTriggers", Type::objects},
                        {"spec.capacityReservations", Type::objects}}}};
  if (settings_.runs(arc::autoscaler_controller)) {
    definitions.push_back(budget_definition());
  }
  return definitions;
}

std::vector<k8s::Permission> HraModule::permissions(const k8s::Namespace& ns) const {
  std::vector<k8s::Permission> all;
  if (has_controllers()) {
    all.push_back(allow({"get", "list", "watch", "patch"}, hra_resource, ns));
  } else {
    all.push_back(allow({"list", "watch"}, hra_resource, ns).or_else(only_github_knows));
    all.push_back(allow({"get", "patch"}, hra_resource, ns).situational());  // For subcommands.
  }
  for (const TargetKind& kind : cluster_.targets().kinds()) {
    all.push_back(on_targets(kind, allow({"list", "watch"}, kind.resource, ns), "take no jobs"));
  }
  k8s::Permission pods = allow({"list"}, k8s::pod_resource, ns);
  if (settings_.takes_deliveries()) {
    pods.verbs.emplace_back("watch");
  }
  all.push_back(std::move(pods).or_else("a reservation cannot follow its job's runner"));
  if (settings_.runs(arc::autoscaler_controller)) {
    add_for_autoscaler(settings_, cluster_.targets(), ns, all);
  }
  return all;
}

}  // namespace autoscaler::scaling::hra
