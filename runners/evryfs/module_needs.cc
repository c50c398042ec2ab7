// What evryfs's pools need of the cluster. The chart's rules are tested against this.

#include "runners/evryfs/flags.h"
#include "runners/evryfs/module.h"
#include "runners/evryfs/names.h"
#include "runners/lifecycle/needs.h"
#include "scaling/manager.h"

namespace autoscaler::runners::evryfs {

using k8s::allow;

std::vector<k8s::Definition> EvryfsModule::definitions() const {
  using Type = k8s::Field::Type;
  return {{pool_resource,
           "",
           original.name,
           {{"spec.organization", Type::string},
            {"spec.repository", Type::string},
            {"spec.minRunners", Type::integer},
            {"spec.maxRunners", Type::integer},
            {"spec.podTemplateSpec", Type::object}},
           "evryfs/"}};
}

std::vector<k8s::Permission> EvryfsModule::permissions(const k8s::Namespace& ns) const {
  const scaling::Settings& shared = manager_.settings();
  std::vector all{
      allow({"get", "list", "watch", "patch"}, pool_resource, ns),
      allow({"patch"}, pool_resource, ns).on("status"),
      // Some clusters ask this of whoever makes an object that holds up its owner's deletion.
      allow({"update"}, pool_resource, ns).on("finalizers").situational(),
      allow({"get", "list", "watch", "create", "patch", "delete"}, k8s::pod_resource, ns),
      allow({"get", "create", "patch"}, k8s::secret_resource, ns)};
  if (!shared.dry_run) {
    std::ranges::move(lifecycle_permissions(ns, settings_.life.protects_busy_runners),
                      std::back_inserter(all));
  }
  std::ranges::move(scaling::operator_permissions(shared, original, settings_.operator_lease),
                    std::back_inserter(all));
  if (!manager_.settings().dry_run) {
    std::ranges::move(scaling::budget_permissions(ns, true), std::back_inserter(all));
  }
  return all;
}

}  // namespace autoscaler::runners::evryfs
