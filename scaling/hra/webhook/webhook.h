#pragma once

#include <optional>

#include "scaling/hra/webhook/delivery_recovery.h"
#include "scaling/hra/webhook/job_checker.h"
#include "scaling/hra/webhook/job_placer.h"
#include "scaling/hra/webhook/runner_follower.h"
#include "scaling/hra/webhook/unplaced_recovery.h"
#include "scaling/manager.h"

namespace autoscaler::scaling::hra {

// The "webhook" controller: everything that keeps the ledgers. Every replica runs it, whether or
// not ARC's manager does. Its arguments must outlive it.
struct Webhook {
  Webhook(Manager& manager, Cluster& cluster, Pools& pools);

  bool idle() const { return dispatcher.idle() && ledger.idle(); }

  Stats stats;
  UnplacedJobs unplaced;
  JobRouter router;
  JobFinder finder;
  RunnerPods pods;
  LedgerWriter ledger;
  Reserver reserver;
  GuessCorrector guesses;
  RunnerFollower follower;
  Dispatcher dispatcher;
  JobPlacer placer;
  std::optional<JobChecker> checker;  // Absent while recovery is off.
  // These two are absent too when no delivery log is read.
  std::optional<DeliveryRecovery> recovery;
  std::optional<UnplacedRecovery> unplaced_recovery;
};

}  // namespace autoscaler::scaling::hra
