#pragma once

#include "k8s/controller/writer.h"
#include "runners/summerwind/controllers/per_kind.h"
#include "runners/summerwind/rules/status_plan.h"

namespace autoscaler::runners::summerwind {

// Writes statuses and the sizes of sets, and lets go of what has emptied. It gathers changes for a
// moment, so that it neither competes with a new pod nor writes once for each.
class StatusWriter {
 public:
  // All of these must outlive it.
  struct Parts {
    Loop& loop;
    Inventory& inventory;
    Tracker& tracker;
    k8s::Writer& writer;
  };

  StatusWriter(Parts parts, k8s::Gate& gate);

 private:
  Task<k8s::StepResult> step(PoolId pool);
  k8s::Writer::Written write(const PoolWrite& due_write, std::optional<Timestamp> effective_time);

  Parts parts_;
  std::map<PoolId, MonoTime> due_;
  PerKind controllers_;
};

}  // namespace autoscaler::runners::summerwind
