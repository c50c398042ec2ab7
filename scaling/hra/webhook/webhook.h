#pragma once

#include <optional>

#include "scaling/hra/webhook/delivery_recovery.h"
#include "scaling/hra/webhook/job_checker.h"
#include "scaling/hra/webhook/runner_follower.h"
#include "scaling/manager.h"

namespace autoscaler::scaling::hra {

// The "webhook" controller: everything that keeps the ledgers. Every replica runs it, whether or
// not ARC's manager does. Its arguments must outlive it.
struct Webhook {
  Webhook(Manager& manager, Cluster& cluster, Pools& pools);

  bool idle() const { return dispatcher.idle() && ledger.idle(); }

  Stats stats;
  JobRouter router;
  RunnerPods pods;
  LedgerWriter ledger;
  Reserver reserver;
  GuessCorrector guesses;
  RunnerFollower follower;
  Dispatcher dispatcher;
  std::optional<JobChecker> checker;         // Absent while recovery is off.
  std::optional<DeliveryRecovery> recovery;  // Absent too when no delivery log is read.
};

}  // namespace autoscaler::scaling::hra
