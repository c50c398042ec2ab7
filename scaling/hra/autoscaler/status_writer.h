#pragma once

#include <map>

#include "k8s/controller/controller.h"
#include "k8s/leadership/gate.h"
#include "scaling/hra/autoscaler/churn.h"
#include "scaling/hra/cluster.h"
#include "scaling/reports/write_counts.h"

namespace autoscaler::scaling::hra {

// Their name among the WriteCounts.
inline constexpr std::string_view status_writes = "status";

// Writes HRA statuses in the background. A status write costs as much as a ledger write and delays
// the next one, so it gives way to them for a few seconds. It waits to see whether a load has
// begun, and under load it gathers for 10 s. Its arguments must outlive it.
class StatusWriter {
 public:
  using Predicate = std::function<bool(const k8s::ObjectKey&)>;

  StatusWriter(Loop& loop, Cluster& cluster, k8s::Gate& gate, Churn& churn,
               Predicate has_ledger_write_due, WriteCounts& writes);

  // The HRA's status, counting what we have yet to write.
  HraStatus current(const Hra& hra) const;

  void set(const Hra& hra, const HraStatus& status);

  bool idle() const { return unsaved_.empty(); }

 private:
  struct Unsaved {
    k8s::Uid uid;
    HraStatus replaces;
    HraStatus status;
    MonoTime since;
  };

  Task<k8s::StepResult> step(k8s::ObjectKey key);

  Loop& loop_;
  Cluster& cluster_;
  k8s::Gate& gate_;
  Churn& churn_;
  Predicate has_ledger_write_due_;
  WriteCounts& writes_;
  k8s::Controller controller_;
  std::map<k8s::ObjectKey, Unsaved> unsaved_;
};

}  // namespace autoscaler::scaling::hra
