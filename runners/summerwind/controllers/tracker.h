#pragma once

#include "runners/lifecycle/runner_lists.h"
#include "runners/summerwind/controllers/event_recorder.h"
#include "runners/summerwind/controllers/notes.h"
#include "runners/summerwind/rules/pool_plan.h"
#include "scaling/authority.h"

namespace autoscaler::runners {

// Joins the objects, the ledgers, GitHub's lists and the notes into the snapshots that the rules
// take, and says whose has changed. Its arguments must outlive it.
class Tracker {
 public:
  Tracker(Loop& loop, Inventory& inventory, scaling::Pools& ledgers, scaling::Authority& authority,
          const RunnerLists& runner_lists, EventRecorder& events);

  // Whether this replica may act, on lists that were read since it last could not.
  bool ready() const { return ready_ && authority_.may_scale(); }

  void observe(std::function<void(const k8s::ObjectKey& runner)> on_runner,
               std::function<void(const PoolId&)> on_pool) {
    on_runner_ = std::move(on_runner);
    on_pool_ = std::move(on_pool);
  }
  void wake(const k8s::ObjectKey& runner) const { on_runner_(runner); }

  RunnerSnapshot snapshot(const k8s::ObjectKey& runner) const;
  std::optional<PoolSnapshot> snapshot(const PoolId& pool) const;

  // Takes note of the jobs that have begun and ended on the pool's runners.
  void follow_jobs(const PoolId& pool);

  void order(const PoolId& pool, const k8s::ObjectKey& runner, WorkloadPtr parent);
  void dismiss(const k8s::ObjectKey& runner, std::string reason);
  void forget(const k8s::ObjectKey& runner);
  void forget(const PoolId& pool);

  // These make a note if there is none. The reference does not last across a wait.
  RunnerNote& note(const k8s::ObjectKey& runner) { return runners_[runner]; }
  PoolNote& note(const PoolId& pool) { return pools_[pool]; }

 private:
  void on_authority_change();
  Task<> begin_term(int term);
  void on_runner_change(const k8s::ObjectKey& key);
  void follow_pod(const Pod& pod, RunnerNote& note);
  void on_pod_ended(const Pod& pod, RunnerNote& note);

  const scaling::PoolState* ledger_of(const PoolId& pool) const;
  Demand demand_of(const Workload& pool) const;
  bool has_job(const std::optional<PoolId>& pool, const Pod& pod) const;
  std::vector<std::pair<k8s::ObjectKey, WorkloadPtr>> members_of(
      const PoolSnapshot& snapshot) const;
  Member describe(const k8s::ObjectKey& key, const Workload& parent, const Hash& wanted) const;

  Loop& loop_;
  Inventory& inventory_;
  const scaling::Pools& ledgers_;
  const scaling::Authority& authority_;
  const RunnerLists& runner_lists_;
  EventRecorder& events_;
  int term_ = 0;
  bool in_office_ = false;
  bool ready_ = false;
  std::map<k8s::ObjectKey, RunnerNote> runners_;
  std::map<PoolId, PoolNote> pools_;
  std::function<void(const k8s::ObjectKey&)> on_runner_;
  std::function<void(const PoolId&)> on_pool_;
};

}  // namespace autoscaler::runners
