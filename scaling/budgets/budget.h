#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/formats/json.h"
#include "k8s/definition.h"
#include "k8s/permission.h"
#include "k8s/selector.h"
#include "scaling/rules/shares.h"

// A RunnerBudget: one cap for many pools.
namespace autoscaler::scaling {

inline constexpr k8s::Resource budget_resource{"/apis/runner-autoscaler.dev/v1alpha1",
                                               "runnerbudgets", k8s::Kind("RunnerBudget")};

struct BudgetStatus {
  std::int64_t used = 0;
  std::int64_t waiting = 0;
  std::int64_t pools = 0;

  bool operator==(const BudgetStatus&) const = default;
};

struct Budget : k8s::Object {
  int concurrent = 0;
  k8s::Selector selector;
  k8s::Selector namespace_selector;
  std::optional<BudgetStatus> status;
};

Budget decode_budget(json::Value object);

// It applies only to the version given.
std::string budget_status_patch(const k8s::ResourceVersion& version, const BudgetStatus& status);

// For a pool, and only at the version given. With no ceiling, its annotations are removed.
std::string ceiling_patch(const k8s::ResourceVersion& version,
                          const std::optional<Ceiling>& ceiling);

// What a module whose pools may be in budgets adds to its own. Budgets span namespaces, so a
// service that watches only `ns` asks for no right to them.
k8s::Definition budget_definition();
std::vector<k8s::Permission> budget_permissions(const k8s::Namespace& ns, bool writes);

}  // namespace autoscaler::scaling
