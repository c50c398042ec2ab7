#pragma once

#include "k8s/leadership/gate.h"
#include "runners/lifecycle/runner_lists.h"
#include "runners/summerwind/controllers/event_recorder.h"
#include "runners/summerwind/controllers/notes.h"
#include "runners/summerwind/rules/pool_plan.h"
#include "runners/summerwind/rules/runner_plan.h"
#include "scaling/targets.h"

namespace autoscaler::runners::summerwind {

// Joins the objects, their jobs, GitHub's lists and the notes into the snapshots that the rules
// take, and says whose has changed. Its arguments must outlive it.
class Tracker {
 public:
  // It reads nothing before `pools_ready`, since until then no job is known.
  Tracker(Loop& loop, Inventory& inventory, scaling::Targets& targets, Latch pools_ready,
          k8s::Gate& gate, const RunnerLists& runner_lists, EventRecorder& events);

  // Whether this replica may act, on lists that were read since it last could not.
  bool ready() const { return ready_ && gate_.is_open(); }

  // These are emitted for everything when it becomes ready, and for each change from then on.
  Signal<k8s::ObjectKey> runner_changed;
  Signal<PoolId> pool_changed;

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
  Task<> begin_term();
  void on_pool_change(const PoolId& pool);
  void on_runner_change(const k8s::ObjectKey& key);
  void follow_pod(const Pod& pod, RunnerNote& note);
  void on_pod_ended(const Pod& pod, RunnerNote& note);

  Demand demand_of(const Workload& pool) const;
  bool has_job(const std::optional<PoolId>& pool, const Pod& pod) const;
  std::vector<std::pair<k8s::ObjectKey, WorkloadPtr>> members_of(
      const PoolSnapshot& snapshot) const;
  Member describe(const k8s::ObjectKey& key, const Workload& parent, const Hash& wanted) const;

  Loop& loop_;
  Inventory& inventory_;
  const scaling::TargetDriver& driver_;
  Latch pools_ready_;
  const k8s::Gate& gate_;
  const RunnerLists& runner_lists_;
  EventRecorder& events_;
  bool ready_ = false;
  std::map<k8s::ObjectKey, RunnerNote> runners_;
  std::map<PoolId, PoolNote> pools_;
};

}  // namespace autoscaler::runners::summerwind
