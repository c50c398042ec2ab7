#pragma once

#include <map>

#include "k8s/work_queue.h"
#include "scaling/authority.h"
#include "scaling/hra/cluster.h"
#include "scaling/hra/stats.h"
#include "scaling/hra/webhook/ledger_writer.h"

namespace autoscaler::scaling {

// Writes HRA statuses in the background. A status write costs as much as a ledger write and delays
// the next one, so it gives way to them for a few seconds. Its arguments must outlive it.
class StatusWriter {
 public:
  // `ledger` is null when this process takes no deliveries.
  StatusWriter(Loop& loop, Cluster& cluster, Authority& authority, const LedgerWriter* ledger,
               Stats& stats);

  // The HRA's status, counting what we have yet to write.
  k8s::HraStatus current(const k8s::Hra& hra) const;

  void set(const k8s::Hra& hra, const k8s::HraStatus& status);

  bool idle() const { return unsaved_.empty(); }

 private:
  struct Unsaved {
    k8s::Uid uid;
    k8s::HraStatus replaces;
    k8s::HraStatus status;
    MonoTime since;
  };

  Task<k8s::WorkQueue::Outcome> step(k8s::ObjectKey key);

  Loop& loop_;
  Cluster& cluster_;
  Authority& authority_;
  const LedgerWriter* ledger_;
  Stats& stats_;
  k8s::WorkQueue queue_;
  std::map<k8s::ObjectKey, Unsaved> unsaved_;
};

}  // namespace autoscaler::scaling
