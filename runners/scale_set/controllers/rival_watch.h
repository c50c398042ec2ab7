#pragma once

#include "runners/scale_set/controllers/inventory.h"
#include "runners/scale_set/rules/rivals.h"
#include "scaling/manager.h"

namespace autoscaler::runners::scale_set {

// Follows ARC's controllers and listeners, in the namespaces that are watched and in our own. Its
// arguments must outlive it.
class RivalWatch {
 public:
  RivalWatch(scaling::Manager& manager, Inventory& inventory);

  // Lists them anew, and follows them from then on.
  Task<> read();

  // Why the sets of `ns` are left alone, or "".
  std::string obstacle(const k8s::Namespace& ns) const { return obstacle_in(rivals_, ns); }
  Signal<> changed;

  k8s::Store<ArcListener> listeners;

 private:
  void review();

  const Inventory& inventory_;
  k8s::Store<ManagerPod> managers_;
  RivalEvidence evidence_;
  Rivals rivals_;
};

}  // namespace autoscaler::runners::scale_set
