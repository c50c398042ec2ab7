#pragma once

#include <map>
#include <optional>
#include <vector>

#include "scaling/accounts.h"
#include "scaling/hra/pools.h"
#include "scaling/hra/webhook/job_router.h"

namespace autoscaler::scaling::hra {

// What the ledgers say of a job. A tenant can write its own, so one counts only if its pool may
// serve the job's scope and, where it is bound to a runner group, GitHub shows that group to the
// job's repository. Its arguments must outlive it.
class JobFinder {
 public:
  JobFinder(const Pools& pools, const Accounts& accounts, JobRouter& router)
      : pools_(pools), accounts_(accounts), router_(router) {}

  // The rest go by what GitHub last said. This asks, if a pool that does not count yet has a copy.
  Task<> prepare(github::Job job);

  bool believes(const k8s::ObjectKey& pool, const github::Job& job) const;
  // The prevailing copy comes first.
  std::vector<JobCopy> copies(const github::Job& job) const;
  std::optional<k8s::ObjectKey> finished_in(const github::Job& job) const;
  // The copy for which a pool must give up its own, if there is one.
  std::optional<JobCopy> winner_over(const PoolState& state, github::JobId job) const;

 private:
  const Pools& pools_;
  const Accounts& accounts_;
  JobRouter& router_;
  std::map<github::Owner, github::EnterpriseSlug> enterprises_;  // As deliveries have told.
};

}  // namespace autoscaler::scaling::hra
