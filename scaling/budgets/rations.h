#pragma once

#include <functional>
#include <map>
#include <set>

#include "scaling/manager.h"

namespace autoscaler::scaling {

// A pool that no autoscaler drives, as its object shows it.
struct RationedPool {
  k8s::ResourceVersion version;
  k8s::Labels labels;
  std::optional<Ceiling> ceiling;  // As it is stored.
  int runners = 0;                 // They count until it is granted a ceiling.
  bool is_driven = false;          // An autoscaler has taken it over, so its ceiling must go.
  bool is_counted = true;          // False while `runners` is from a status, which may lag.
};

// Keeps one kind of such pools within their budgets. Their counts are their owners' to write, so
// each gets its ceiling in an annotation, and whatever makes its pods heeds that. Its arguments
// must outlive it.
class Rations {
 public:
  // It gives nothing for a pool that is gone, or is to be left alone.
  using Describe = std::function<std::optional<RationedPool>(const k8s::ObjectKey&)>;

  Rations(Manager& manager, k8s::ObjectStore& store, k8s::Gate& gate, Describe describe);

  // Call it if something other than the pool's own object changes its description.
  void review(const k8s::ObjectKey& pool);
  // The same, for when only its runners have changed.
  void recount(const k8s::ObjectKey& pool);

  // Whether any budget selects the pool. Until it makes a claim, it keeps what it has.
  bool applies_to(const k8s::ObjectKey& pool) const;
  void claim(Claim claim);

  // Whether it must make no runner for now. Anyone may have written the ceiling that it has, so
  // that counts only if it is within the one that was last granted.
  bool awaits_ceiling(const k8s::ObjectKey& pool);

  // Emitted for a pool that has awaited one, or that a budget has come to select.
  Signal<k8s::ObjectKey> changed;

  bool idle() const { return controller_.idle(); }

 private:
  PoolId id_of(const k8s::ObjectKey& pool) const { return {store_.resource().kind, pool}; }
  int places_held(const k8s::ObjectKey& key, const RationedPool& pool) const;
  bool must_wait(const k8s::ObjectKey& pool) const;
  Task<k8s::StepResult> step(k8s::ObjectKey key);
  Task<k8s::StepResult> grant(k8s::ObjectKey key);

  Budgets& budgets_;
  WriteCounts& writes_;
  k8s::ObjectStore& store_;
  k8s::Gate& gate_;
  Describe describe_;
  std::map<k8s::ObjectKey, Claim> claims_;
  std::map<k8s::ObjectKey, int> granted_;  // In this term.
  std::set<k8s::ObjectKey> awaiting_;
  k8s::Controller controller_;
};

}  // namespace autoscaler::scaling
