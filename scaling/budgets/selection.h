#pragma once

#include <functional>
#include <map>
#include <memory>

#include "k8s/cache/store.h"
#include "k8s/resources.h"

namespace autoscaler::scaling {

// Which RunnerBudget each HRA belongs to. Without the CRD, or the right to read it, there are none.
// `client` must outlive it.
class BudgetSelection {
 public:
  struct Choice {
    bool known = false;  // False until the lists that would tell are in.
    std::optional<k8s::ObjectKey> budget;

    bool operator==(const Choice&) const = default;
  };

  // `on_change` gets the namespace whose HRAs may belong elsewhere now, or an empty one for all.
  // Nothing is read before `begin`.
  BudgetSelection(Loop& loop, k8s::Client& client,
                  std::function<void(const k8s::Namespace&)> on_change, Latch begin);

  // The first by name that selects it.
  Choice choose(const k8s::Hra& hra) const;

  // False until the first lists are in: of budgets, and of namespaces if a budget selects by them.
  bool has_listed() const { return knows_budgets_ && (knows_namespaces_ || !follows_namespaces_); }
  k8s::Store<k8s::Budget>& store() { return store_; }

 private:
  void on_budget_change(const k8s::ObjectKey& key);
  Task<> start(k8s::ObjectStore* store, bool* known);
  std::optional<k8s::Labels> labels_of(const k8s::Namespace& ns) const;

  Loop& loop_;
  Latch begin_;
  std::function<void(const k8s::Namespace&)> on_change_;
  k8s::Store<k8s::Budget> store_;
  k8s::Store<k8s::NamespaceView> namespaces_;  // Followed only once a budget needs them.
  bool follows_namespaces_ = false;
  // Each is set with a call of on_change_, so that no choice changes unannounced.
  bool knows_budgets_ = false;
  bool knows_namespaces_ = false;
  std::map<k8s::ObjectKey, std::shared_ptr<const k8s::Budget>> budgets_;
};

}  // namespace autoscaler::scaling
