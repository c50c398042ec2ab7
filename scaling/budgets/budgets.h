#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>

#include "scaling/authority.h"
#include "scaling/budgets/selection.h"
#include "scaling/budgets/status_writer.h"
#include "scaling/hra/pools.h"
#include "scaling/hra/rules/replicas.h"
#include "scaling/rules/shares.h"

namespace autoscaler::scaling {

// Keeps the pools of each RunnerBudget under its cap. It writes no target: each pool states its
// claim and is told its ceiling, which rises only once the places are seen to be free. Its
// arguments must outlive it.
class Budgets {
 public:
  Budgets(Loop& loop, k8s::Client& client, Cluster& cluster, Pools& pools, Authority& authority,
          Stats& stats);

  BudgetSelection::Choice budget_of(const k8s::Hra& hra) const { return selection_.choose(hra); }

  // For a pool in a budget. Nothing until all its pools have made their claims.
  std::optional<Ceiling> ceiling_for(Claim claim);

  // Call it before writing `replicas` to `target`. From then on, those places count as used.
  void expect(const k8s::ObjectKey& pool, const k8s::Target& target, int replicas);

  // `observer` gets each pool that would now be told something else.
  void observe(std::function<void(const k8s::ObjectKey&)> observer) {
    observer_ = std::move(observer);
  }

  bool has_listed() const { return selection_.has_listed(); }
  bool idle() const { return queue_.idle(); }

 private:
  // A write that may yet take effect, as long as the target is still at `version`.
  struct Raise {
    k8s::ResourceVersion version;
    int replicas;
    MonoTime over_by;
  };
  struct Member {
    std::optional<Claim> claim;
    int share = 0;
    std::optional<int> told;
    std::optional<Raise> raise;
  };
  struct Group {
    std::map<k8s::ObjectKey, Member> members;
    bool shared_out = false;  // The members' shares follow from their present claims.
    std::int64_t cap = 0;     // Above `concurrent` when running jobs are.
  };
  // What a group's targets have, or may have.
  struct Use {
    std::int64_t replicas = 0;
    bool certain = true;  // False while a pool, or the last leader's writes, may be missing.
  };

  void on_selection_change(const k8s::Namespace& ns);
  void on_pool_change(const k8s::ObjectKey& pool);
  void on_new_term();
  bool share_out(const k8s::ObjectKey& budget, Group& group);
  Use use_of(const Group& group) const;
  int use_of(const k8s::ObjectKey& pool, const Member& member) const;
  int ceiling_of(const k8s::ObjectKey& pool, const Group& group, const Use& use) const;
  Task<k8s::WorkQueue::Outcome> step(k8s::ObjectKey budget);
  std::vector<k8s::TargetRef> targets_in_doubt(const Group& group) const;
  std::optional<MonoTime> forget_settled_raises(Group& group) const;
  void tell(const k8s::ObjectKey& budget, Group& group);
  // Null unless the pool's HRA owns a target.
  std::shared_ptr<const k8s::Target> target_of(const k8s::ObjectKey& pool) const;
  bool is_confirmed(const k8s::ObjectKey& pool, MonoTime since) const;

  Loop& loop_;
  Cluster& cluster_;
  const Pools& pools_;
  const Authority& authority_;
  BudgetSelection selection_;
  BudgetStatusWriter statuses_;
  MonoTime term_began_;
  std::map<k8s::ObjectKey, k8s::ObjectKey> budget_of_;  // For the pools that are in one.
  std::map<k8s::ObjectKey, Group> groups_;              // Only its own step removes one.
  std::set<k8s::ObjectKey> undecided_;                  // Pools that may be in any.
  k8s::WorkQueue queue_;
  std::function<void(const k8s::ObjectKey&)> observer_;
};

}  // namespace autoscaler::scaling
