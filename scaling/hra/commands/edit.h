#pragma once

#include <functional>
#include <string>
#include <vector>

#include "scaling/hra/pools.h"
#include "scaling/reports/handback.h"

namespace autoscaler::scaling::hra {

// The subcommands' changes to ledgers. Each blocks on the loop. Its arguments must outlive it.
class LedgerEditor {
 public:
  LedgerEditor(Loop& loop, Cluster& cluster, const Pools& pools)
      : loop_(loop), cluster_(cluster), pools_(pools) {}

  // As Module's.
  void hand_back(Handback& handback);
  Result<std::vector<std::string>> release(const k8s::ObjectKey& pool,
                                           std::optional<github::JobId> job,
                                           Duration max_job_duration);

 private:
  // Sends the merge patch that `plan` makes of the HRA as it now is, and plans again after a
  // conflict. An empty patch, or an HRA that is gone, needs no write.
  Result<> edit(const k8s::ObjectKey& key,
                const std::function<std::string(const PoolState&)>& plan);

  Loop& loop_;
  Cluster& cluster_;
  const Pools& pools_;
};

}  // namespace autoscaler::scaling::hra
