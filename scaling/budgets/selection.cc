#include "scaling/budgets/selection.h"

#include "k8s/codec.h"

namespace autoscaler::scaling {

BudgetSelection::BudgetSelection(Loop& loop, k8s::Client& client,
                                 std::function<void(const k8s::Namespace&)> on_change, Latch begin)
    : loop_(loop),
      begin_(std::move(begin)),
      on_change_(std::move(on_change)),
      store_(loop, client, {.resource = k8s::budget_resource, .optional = true},
             k8s::decode_budget),
      namespaces_(loop, client,
                  {.resource = k8s::namespace_resource, .optional = true, .metadata_only = true},
                  k8s::decode_namespace) {
  store_.observe([this](const k8s::ObjectKey& key) { on_budget_change(key); });
  namespaces_.observe(
      [this](const k8s::ObjectKey& key) { on_change_(k8s::Namespace(key.name.str())); });
  loop.spawn(start(&store_, &knows_budgets_));
}

BudgetSelection::Choice BudgetSelection::choose(const k8s::Hra& hra) const {
  if (!knows_budgets_) {
    return {};
  }
  for (const auto& [key, budget] : budgets_) {
    if (!budget->selector.matches(hra.labels)) {
      continue;
    }
    if (budget->namespace_selector.requirements.empty()) {
      return {true, key};
    }
    const auto labels = labels_of(hra.key.ns);
    if (!labels) {
      return {};
    }
    if (budget->namespace_selector.matches(*labels)) {
      return {true, key};
    }
  }
  return {.known = true};
}

void BudgetSelection::on_budget_change(const k8s::ObjectKey& key) {
  const auto after = store_.find(key);
  const auto before = std::exchange(budgets_[key], after);
  if (!after) {
    budgets_.erase(key);
  } else if (!after->namespace_selector.requirements.empty() &&
             !std::exchange(follows_namespaces_, true)) {
    loop_.spawn(start(&namespaces_, &knows_namespaces_));
  }
  // Most changes are our own, to the status.
  if (!before || !after || before->uid != after->uid || before->generation != after->generation) {
    on_change_({});
  }
}

Task<> BudgetSelection::start(k8s::ObjectStore* store, bool* known) {
  co_await begin_.wait();
  store->start();
  co_await store->synced().wait();
  *known = true;
  on_change_({});
}

// Nothing while they are on their way.
std::optional<k8s::Labels> BudgetSelection::labels_of(const k8s::Namespace& ns) const {
  if (!knows_namespaces_) {
    return std::nullopt;
  }
  if (const auto found = namespaces_.find({.name = k8s::ObjectName(ns.str())})) {
    return found->labels;
  }
  if (namespaces_.unavailable()) {
    return k8s::Labels{{"kubernetes.io/metadata.name", ns.str()}};  // Every namespace has this one.
  }
  return std::nullopt;
}

}  // namespace autoscaler::scaling
