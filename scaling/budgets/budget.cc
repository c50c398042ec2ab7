#include "scaling/budgets/budget.h"

#include "k8s/codec.h"
#include "k8s/patches.h"
#include "k8s/resources.h"

namespace autoscaler::scaling {

Budget decode_budget(json::Value object) {
  auto budget = k8s::with_metadata<Budget>(object);
  budget.concurrent = k8s::decode_count(object["spec"]["concurrent"]).value_or(0);
  budget.selector = k8s::decode_selector(object["spec"]["selector"]);
  budget.namespace_selector = k8s::decode_selector(object["spec"]["namespaceSelector"]);
  if (const json::Value status = object["status"]; status.present()) {
    budget.status = {status["used"].integer().value_or(0), status["waiting"].integer().value_or(0),
                     status["pools"].integer().value_or(0)};
  }
  return budget;
}

std::string budget_status_patch(const k8s::ResourceVersion& version, const BudgetStatus& status) {
  json::Writer patch;
  k8s::begin_patch(patch, version);
  patch.end_object().key("status").begin_object().key("used").integer(status.used);
  patch.key("waiting").integer(status.waiting).key("pools").integer(status.pools);
  return patch.end_object().end_object().str();
}

std::string ceiling_patch(const k8s::ResourceVersion& version,
                          const std::optional<Ceiling>& ceiling) {
  json::Writer patch;
  k8s::begin_patch(patch, version).key("annotations").begin_object();
  for (const auto& [name, value] :
       {std::pair{places_annotation, ceiling ? std::to_string(ceiling->replicas) : ""},
        {budget_annotation, ceiling ? ceiling->budget.str() : ""}}) {
    k8s::write_or_remove(patch, fmt::format("{}{}", k8s::annotation_prefix, name), value);
  }
  return patch.end_object().end_object().end_object().str();
}

k8s::Definition budget_definition() {
  return {budget_resource, "there can be no budgets"};
}

std::vector<k8s::Permission> budget_permissions(const k8s::Namespace& ns, bool writes) {
  if (!ns.empty()) {
    return {};
  }
  std::vector permissions{
      k8s::allow({"list", "watch"}, budget_resource).or_else("no budget applies"),
      k8s::allow({"patch"}, budget_resource).on("status").or_else("budgets show no status"),
      k8s::allow({"list", "watch"}, k8s::namespace_resource)
          .or_else("a budget's namespaceSelector sees only names")};
  if (writes) {
    permissions.push_back(k8s::allow({"get"}, budget_resource).situational());  // After a conflict.
  }
  return permissions;
}

}  // namespace autoscaler::scaling
