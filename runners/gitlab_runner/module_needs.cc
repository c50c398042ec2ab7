// What GitLab's pools need of the cluster. The chart's rules are tested against this.

#include "k8s/resources.h"
#include "runners/gitlab_runner/flags.h"
#include "runners/gitlab_runner/inventory.h"
#include "runners/gitlab_runner/module.h"
#include "scaling/manager.h"

namespace autoscaler::runners::gitlab_runner {

using k8s::allow;
using k8s::Permission;

std::vector<k8s::Definition> GitLabModule::definitions() const {
  using Type = k8s::Field::Type;
  const auto define = [](const PoolKind& kind, std::vector<k8s::Field> fields) {
    fields.push_back({"spec.concurrent", Type::integer});
    return k8s::Definition{kind.resource, "", original.name, std::move(fields), "gitlab/"};
  };
  return {define(single_kind, {{"spec.authentication", Type::object},
                               {"spec.authentication.create_options.tag_list", Type::strings}}),
          define(multi_kind, {{"spec.entries", Type::objects}})};
}

std::vector<Permission> GitLabModule::permissions(const k8s::Namespace& ns) const {
  const scaling::Settings& shared = manager_.settings();
  std::vector all{allow({"get", "create", "patch"}, k8s::secret_resource, ns),
                  allow({"get"}, k8s::config_map_resource, ns),
                  allow({"get", "create"}, k8s::account_resource, ns),
                  allow({"get", "create", "patch", "delete"}, k8s::deployment_resource, ns),
                  // To give a manager of the operator's time for its jobs.
                  allow({"delete"}, k8s::pod_resource, ns)};
  for (const PoolKind* kind : pool_kinds) {
    all.insert(
        all.end(),
        {allow({"get", "list", "watch", "patch"}, kind->resource, ns),
         allow({"patch"}, kind->resource, ns).on("status"),
         // Some clusters ask this of whoever makes an object that holds up its owner's deletion.
         allow({"update"}, kind->resource, ns).on("finalizers").situational()});
  }
  const k8s::NamespaceSet for_jobs = job_namespaces(ns, settings_);
  for (const k8s::Namespace& each : for_jobs.each()) {
    all.insert(all.end(), {allow({"list", "watch"}, k8s::pod_resource, each),
                           allow({"list", "watch", "create", "patch", "delete"},
                                 k8s::binding_resource, each)});
    // Kubernetes also lets those bind a role who have all that it gives, as the operator does.
    for (const std::string_view role : {executor_role, budget_role}) {
      all.push_back(allow({"bind"}, k8s::cluster_role_resource, each)
                        .named(k8s::ObjectName(std::string(role)))
                        .situational());
    }
  }
  for (const std::string_view role : {executor_role, budget_role}) {
    all.push_back(
        allow({"get"}, k8s::cluster_role_resource).named(k8s::ObjectName(std::string(role))));
  }
  if (ns.empty()) {
    all.push_back(allow({"list", "watch"}, k8s::namespace_resource).situational());
  }
  std::ranges::move(scaling::operator_permissions(shared, original, settings_.operator_lease),
                    std::back_inserter(all));
  if (!manager_.settings().dry_run) {
    std::ranges::move(scaling::budget_permissions(ns, true), std::back_inserter(all));
  }
  return all;
}

}  // namespace autoscaler::runners::gitlab_runner
