#pragma once

#include <map>
#include <optional>

#include "k8s/work_queue.h"
#include "scaling/authority.h"
#include "scaling/hra/cluster.h"
#include "scaling/hra/rules/pacer.h"
#include "scaling/hra/stats.h"

namespace autoscaler::scaling {

// Writes each pool's share of its budget to its HRA, where every replica's ledger finds it. Its
// arguments must outlive it.
class PlacesWriter {
 public:
  PlacesWriter(Loop& loop, Cluster& cluster, Authority& authority, Stats& stats);

  // Without a share, the annotation is removed.
  void set(const k8s::Hra& hra, std::optional<int> share);

  bool idle() const { return unsaved_.empty(); }

 private:
  Task<k8s::WorkQueue::Outcome> step(k8s::ObjectKey key);

  Loop& loop_;
  Cluster& cluster_;
  Authority& authority_;
  Stats& stats_;
  std::map<k8s::ObjectKey, std::string> unsaved_;  // Empty to remove it.
  std::map<k8s::ObjectKey, Pacer> pacers_;
  k8s::WorkQueue queue_;
};

}  // namespace autoscaler::scaling
