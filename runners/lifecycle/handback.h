#pragma once

// For `handback`: changes to objects that no store follows. These block on the loop.

#include <functional>

#include "common/formats/json_text.h"
#include "scaling/manager.h"
#include "scaling/reports/handback.h"

namespace autoscaler::runners {

// What an object needs.
struct Change {
  std::optional<json::Text> patch;
  bool removal = false;
  std::string advice;
};
using Edit = std::function<std::optional<Change>(json::Value)>;

using Changes = std::vector<std::pair<k8s::ObjectKey, Change>>;

k8s::ApiResult<Changes> plan(scaling::Manager& manager, const k8s::Resource& resource,
                             const k8s::NamespaceSet& namespaces, k8s::Selectors selectors,
                             const Edit& edit);

// Makes the changes that the objects with those labels need, and adds each to `done`. So it does
// with a failure to list them.
void edit_all(scaling::Manager& manager, const k8s::Resource& resource, const std::string& selector,
              const Edit& edit, std::vector<scaling::Handback::Object>& done);

// Takes the protection from drains off the pods with that label, and removes the budgets.
void remove_protection(scaling::Manager& manager, std::string_view label,
                       std::vector<scaling::Handback::Object>& done);

}  // namespace autoscaler::runners
