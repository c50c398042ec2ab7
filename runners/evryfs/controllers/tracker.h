#pragma once

#include "runners/evryfs/controllers/notes.h"
#include "runners/evryfs/inventory.h"
#include "runners/lifecycle/lifecycle.h"

namespace autoscaler::runners::evryfs {

// Tells the lifecycle of each change, and says whose pods and pools have work. Its arguments must
// outlive it.
class Tracker {
 public:
  Tracker(scaling::Manager& manager, Inventory& inventory, Lifecycle& lifecycle, k8s::Gate& gate);

  // Whether this replica may act, on lists that were read since it last could not.
  bool ready() const { return ready_ && gate_.is_open(); }

  // These are emitted for everything when it becomes ready, and for each change from then on.
  Signal<k8s::ObjectKey> spec_changed;
  Signal<k8s::ObjectKey> pool_changed;  // That, or one of its runners.
  Signal<k8s::ObjectKey> pod_changed;

  PoolSnapshot snapshot(const PoolPtr& pool) const;

  // The reference does not last across a wait.
  Note& note(const Pool& pool);
  const Note* find_note(const k8s::ObjectKey& pool) const;

 private:
  Task<> begin_term();
  void on_pool_change(const k8s::ObjectKey& key);
  void on_pod_change(const k8s::ObjectKey& key);
  void on_standing_change(const k8s::ObjectKey& key);
  void review_pods(const k8s::ObjectKey& pool);

  scaling::Manager& manager_;
  Inventory& inventory_;
  Lifecycle& lifecycle_;
  const k8s::Gate& gate_;
  bool ready_ = false;
  Notes notes_;
  std::set<k8s::ObjectKey> registered_;
};

}  // namespace autoscaler::runners::evryfs
