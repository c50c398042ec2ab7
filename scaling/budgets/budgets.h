#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>

#include "k8s/leadership/gate.h"
#include "scaling/budgets/selection.h"
#include "scaling/budgets/status_writer.h"
#include "scaling/reports/metrics.h"
#include "scaling/rules/pool_id.h"
#include "scaling/rules/shares.h"

namespace autoscaler::scaling {

// The name among the WriteCounts of the writes of pools' ceilings.
inline constexpr std::string_view places_writes = "places";

// A pool of any kind, as budgets see it.
struct BudgetedPool {
  // The object that holds its count.
  struct Target {
    k8s::ObjectStore* store;  // Null if the count is only observed.
    k8s::ObjectKey key;
    k8s::ResourceVersion version;
    std::optional<int> replicas;
  };

  k8s::Labels labels;
  std::optional<Target> target;
  bool adjustable = false;  // Its module sets its count, and so makes claims. It has a target.
  bool is_counted = true;   // While it is not, no other pool of its budgets may rise.
};

// Keeps the pools of each RunnerBudget under its cap. It writes no target: each pool states its
// claim and is told its ceiling, which rises only once the places are seen to be free. Its
// arguments must outlive it.
class Budgets {
 public:
  // Every pool must have been put by the time that `pools_ready` is set.
  Budgets(Loop& loop, k8s::Client& client, k8s::Gate& gate, const Latch& pools_ready,
          WriteCounts& writes);

  // Call it whenever the pool changes, and with nothing once it is gone.
  void put(const PoolId& pool, std::optional<BudgetedPool> state);

  BudgetSelection::Choice budgets_of(const PoolId& pool) const;

  // For a pool in any budget. Nothing until all that it shares with have made their claims.
  std::optional<Ceiling> ceiling_for(const PoolId& pool, Claim claim);

  // Call it before writing `replicas` to the pool's target. From then on, those places count as
  // used.
  void expect(const PoolId& pool, int replicas);

  // Forgets the claims, and reads the targets again before any is raised. Call it when another
  // program may have had its turn to write them.
  void begin_term();

  void collect(Metrics& metrics) const;

  // Emitted for each pool that would now be told something else.
  Signal<PoolId> changed;

  // It is not while pools wait for the first lists of budgets.
  bool idle() const {
    return controller_.idle() && (selection_.has_listed() || !pools_ready_.is_set());
  }

 private:
  // A write that may yet take effect, as long as the target is still at `version`.
  struct Raise {
    k8s::ResourceVersion version;
    int replicas;
    MonoTime over_by;
  };
  struct Member {
    BudgetedPool pool;
    std::vector<k8s::ObjectKey> budgets;
    std::optional<Claim> claim;
    Ceiling share;
    std::optional<Ceiling> told;
    std::optional<Raise> raise;
  };
  struct Group {
    std::map<PoolId, Member*> members;
    bool shared_out = false;  // The members' shares follow from their present claims.
    std::int64_t cap = 0;     // Above `concurrent` when running jobs are.
  };
  // What a group's targets have, or may have.
  struct Use {
    std::int64_t replicas = 0;
    bool certain = true;  // False while a pool, or the last leader's writes, may be missing.
  };

  // So that a namespace's pools are side by side.
  struct ByKey {
    bool operator()(const PoolId& a, const PoolId& b) const {
      return std::tie(a.key, a.kind) < std::tie(b.key, b.kind);
    }
  };

  using Uses = std::map<k8s::ObjectKey, Use>;  // Of the budgets that have been added up.

  void on_selection_change(const k8s::Namespace& ns);
  void assign(const PoolId& pool, Member& member, const BudgetSelection::Choice& choice);
  void unsettle(const Member& member);
  bool forget_if_gone(const k8s::ObjectKey& budget);
  std::vector<k8s::ObjectKey> linked_to(const k8s::ObjectKey& budget) const;
  bool share_out(const k8s::ObjectKey& budget);
  Use use_of(const Group& group) const;
  static int use_of(const Member& member);
  Ceiling ceiling_of(const Member& member, Uses& uses) const;
  Task<k8s::StepResult> step(k8s::ObjectKey budget);
  std::vector<BudgetedPool::Target> targets_in_doubt(const Group& group) const;
  static std::optional<MonoTime> forget_settled_raises(const Group& group);
  void tell(const k8s::ObjectKey& budget);
  static bool is_confirmed(const Member& member, MonoTime since);

  Loop& loop_;
  Latch pools_ready_;
  BudgetSelection selection_;
  BudgetStatusWriter statuses_;
  MonoTime term_began_;
  std::map<PoolId, Member, ByKey> pools_;
  std::map<k8s::ObjectKey, Group> groups_;  // Only its own step removes one.
  std::set<PoolId> undecided_;              // Pools that may be in any.
  k8s::Controller controller_;
};

}  // namespace autoscaler::scaling
