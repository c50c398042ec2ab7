#pragma once

#include <array>
#include <string>

#include "scaling/hra/rules/ledger.h"

namespace autoscaler::scaling::hra {

// What a pool's jobs wait for.

// ARC's unnamed jobs are among them, and never count as running.
JobCounts count_jobs(const Ledger& ledger, Timestamp now);

// Why the pool has no more places.
std::string backlog_cause(const LedgerPolicy& policy);

struct Wait {
  std::size_t position = 0;  // From 1, among the jobs that have not started; 0 for one that has.
  std::size_t line = 0;
  bool for_runner = false;  // Scaling has done its part.
  std::string reason;
};
// `entry` is a job's in `ledger`, and `replicas` is what the target has.
Wait wait_of(const Ledger& ledger, const Ledger::Entry& entry, const LedgerPolicy& policy,
             int replicas, Timestamp now);

}  // namespace autoscaler::scaling::hra
