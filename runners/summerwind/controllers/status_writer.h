#pragma once

#include "runners/summerwind/controllers/parts.h"
#include "runners/summerwind/rules/status_plan.h"

namespace autoscaler::runners {

// Writes statuses and the sizes of sets, and lets go of what has emptied. It gathers changes for a
// moment, so that it neither competes with a new pod nor writes once for each.
class StatusWriter {
 public:
  explicit StatusWriter(Parts parts);

  void add(const PoolId& pool);

 private:
  Task<Outcome> step(PoolId pool);
  Writer::Written write(const PoolWrite& entry, std::optional<Timestamp> effective_time);

  Parts parts_;
  std::map<PoolId, MonoTime> due_;
  PoolQueue queue_;
};

}  // namespace autoscaler::runners
