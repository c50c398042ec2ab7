#pragma once

#include "scaling/hra/rules/unplaced.h"
#include "scaling/hra/webhook/dispatcher.h"
#include "scaling/hra/webhook/failure_limit.h"

namespace autoscaler::scaling::hra {

// Gives the unplaced jobs to a pool once one can take them, and adds to them those of a pool that
// has gone. Every replica does this for the jobs that it knows of.
class JobPlacer {
 public:
  // All of these must outlive it.
  struct Parts {
    Pools& pools;
    Accounts& accounts;
    JobRouter& router;
    LedgerWriter& ledger;
    Dispatcher& dispatcher;
    UnplacedJobs& unplaced;
    const Settings& settings;
  };

  JobPlacer(Loop& loop, Parts parts);

 private:
  // By the credentials that met them, so that one pool's bad ones hold up no other's jobs.
  using Failures = std::map<std::optional<k8s::ObjectKey>, FailureLimit>;

  void take_in(const PoolState& state);
  Task<> run();
  Task<> confirm_the_overdue(Failures* failures);
  Task<> consider(github::JobId id, Failures* failures);
  // Brings the job up to date, and removes it if it is no longer queued.
  Task<> ask_github(github::JobId id, std::optional<k8s::ObjectKey> credentials,
                    Failures* failures);
  bool may_go_to(const UnplacedJob& job, const PoolPtr& pool) const;
  bool stays_in_its_namespace(const UnplacedJob& job) const;
  Task<> place(UnplacedJob job, PoolPtr winner);

  Loop& loop_;
  Parts parts_;
  Latch woken_;
  std::uint64_t generation_ = 0;  // Of the pools, at the last pass.
};

}  // namespace autoscaler::scaling::hra
