#include "scaling/budgets/selection.h"

#include "k8s/codec.h"
#include "k8s/resources.h"

namespace autoscaler::scaling {

BudgetSelection::BudgetSelection(Loop& loop, k8s::Client& client, Latch begin)
    : loop_(loop),
      begin_(std::move(begin)),
      store_(loop, client, {.resource = budget_resource, .optional = true}, decode_budget),
      namespaces_(loop, client,
                  {.resource = k8s::namespace_resource, .optional = true, .metadata_only = true},
                  decode_namespace) {
  store_.changed.subscribe([this](const k8s::ObjectKey& key) { on_budget_change(key); });
  namespaces_.changed.subscribe(
      [this](const k8s::ObjectKey& key) { changed.emit(k8s::Namespace(key.name.str())); });
  loop.spawn(start(&store_, &knows_budgets_));
}

BudgetSelection::NamespaceView BudgetSelection::decode_namespace(json::Value object) {
  auto view = k8s::with_metadata<NamespaceView>(object);
  view.labels = k8s::decode_labels(object["metadata"]["labels"]);
  return view;
}

BudgetSelection::Choice BudgetSelection::choose(const k8s::Namespace& ns,
                                                const k8s::Labels& labels) const {
  if (!knows_budgets_) {
    return {};
  }
  Choice choice{.known = true};
  for (const auto& [key, budget] : budgets_) {
    if (!budget->selector.matches(labels)) {
      continue;
    }
    const auto namespace_labels =
        budget->namespace_selector.requirements.empty() ? k8s::Labels() : labels_of(ns);
    if (!namespace_labels) {
      return {};
    }
    if (budget->namespace_selector.matches(*namespace_labels)) {
      choice.budgets.push_back(key);
    }
  }
  return choice;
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
    changed.emit({});
  }
}

Task<> BudgetSelection::start(k8s::ObjectStore* store, bool* known) {
  co_await begin_.wait();
  store->start();
  co_await store->synced().wait();
  *known = true;
  changed.emit({});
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
