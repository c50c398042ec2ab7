#pragma once

#include <functional>
#include <map>
#include <memory>

#include "k8s/cache/store.h"
#include "scaling/budgets/budget.h"

namespace autoscaler::scaling {

// Which RunnerBudgets each pool belongs to. Without the CRD, or the right to read it, there are
// none. `client` must outlive it.
class BudgetSelection {
 public:
  struct Choice {
    bool known = false;  // False until the lists that would tell are in.
    std::vector<k8s::ObjectKey> budgets;

    bool operator==(const Choice&) const = default;
  };

  // Nothing is read before `begin`.
  BudgetSelection(Loop& loop, k8s::Client& client, Latch begin);

  // Emitted for the namespace whose pools may belong elsewhere now, or an empty one for all.
  Signal<k8s::Namespace> changed;

  // Those that select a pool with these labels.
  Choice choose(const k8s::Namespace& ns, const k8s::Labels& labels) const;

  // False until the first lists are in: of budgets, and of namespaces if a budget selects by them.
  bool has_listed() const { return knows_budgets_ && (knows_namespaces_ || !follows_namespaces_); }
  k8s::Store<Budget>& store() { return store_; }
  const k8s::Store<Budget>& store() const { return store_; }

 private:
  struct NamespaceView : k8s::Object {
    k8s::Labels labels;
  };

  static NamespaceView decode_namespace(json::Value object);
  void on_budget_change(const k8s::ObjectKey& key);
  Task<> start(k8s::ObjectStore* store, bool* known);
  std::optional<k8s::Labels> labels_of(const k8s::Namespace& ns) const;

  Loop& loop_;
  Latch begin_;
  k8s::Store<Budget> store_;
  k8s::Store<NamespaceView> namespaces_;  // Followed only once a budget needs them.
  bool follows_namespaces_ = false;
  // Each is set as `changed` is emitted, so that no choice changes unannounced.
  bool knows_budgets_ = false;
  bool knows_namespaces_ = false;
  std::map<k8s::ObjectKey, std::shared_ptr<const Budget>> budgets_;
};

}  // namespace autoscaler::scaling
