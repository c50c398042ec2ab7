#pragma once

#include "runners/lifecycle/lifecycle.h"
#include "runners/summerwind/controllers/notes.h"
#include "runners/summerwind/controllers/source.h"
#include "runners/summerwind/rules/pool_plan.h"

namespace autoscaler::runners::summerwind {

// Joins the objects, their jobs, each runner's standing and the notes into the snapshots that the
// rules take, and says whose has changed.
class Tracker {
 public:
  // All of these must outlive it.
  struct Parts {
    Loop& loop;
    Inventory& inventory;
    const Source& source;
    scaling::Targets& targets;
    Lifecycle& lifecycle;
  };

  // It reads nothing before `pools_ready`, since until then no job is known.
  Tracker(Parts parts, Latch pools_ready, k8s::Gate& gate);

  // Whether this replica may act, on lists that were read since it last could not.
  bool ready() const { return ready_ && gate_.is_open(); }

  // These are emitted for everything when it becomes ready, and for each change from then on.
  Signal<k8s::ObjectKey> runner_changed;
  Signal<PoolId> pool_changed;

  RunnerSnapshot snapshot(const k8s::ObjectKey& runner);
  std::optional<PoolSnapshot> snapshot(const PoolId& pool) const;

  // Tells the lifecycle of the jobs that have begun and ended on the pool's runners.
  void follow_jobs(const PoolId& pool);

  void order(const PoolId& pool, const k8s::ObjectKey& runner, WorkloadPtr parent);
  void dismiss(const k8s::ObjectKey& runner, std::string reason);
  void forget(const k8s::ObjectKey& runner);
  void forget(const PoolId& pool);

  // Drops what was held against the pool's last template.
  void start_afresh(const PoolId& pool);
  // No new pod of the pool is made before this.
  MonoTime paused_until(const PoolId& pool);
  void note_want_of_room(const k8s::ObjectKey& runner);

  // These make a note if there is none. The reference does not last across a wait.
  RunnerNote& note(const k8s::ObjectKey& runner) { return runners_[runner]; }
  PoolNote& note(const PoolId& pool) { return pools_[pool]; }

 private:
  Task<> begin_term();
  void on_pool_change(const PoolId& pool);
  void on_runner_change(const k8s::ObjectKey& key);
  void on_standing_change(const k8s::ObjectKey& key);
  void on_member_change(const PoolId& pool, bool frees_an_order);
  void on_room_freed(const PoolId& pool);

  std::vector<std::pair<k8s::ObjectKey, WorkloadPtr>> members_of(const WorkloadPtr& pool) const;
  Member describe(const k8s::ObjectKey& key, const Workload& parent, const Hash& wanted) const;

  Parts parts_;
  Latch pools_ready_;
  const k8s::Gate& gate_;
  bool ready_ = false;
  std::map<k8s::ObjectKey, RunnerNote> runners_;
  std::map<PoolId, PoolNote> pools_;
  std::map<PoolId, std::unique_ptr<Timer>> gathering_;
};

}  // namespace autoscaler::runners::summerwind
