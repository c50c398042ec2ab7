#pragma once

#include <cstdint>

#include "k8s/client.h"
#include "scaling/reports/journal.h"

namespace autoscaler::scaling {

// What has happened since the start, for the metrics and the status page.
struct Stats {
  // Counts the result of a write, and returns whether it succeeded.
  bool count(const k8s::ApiResult<>& written, std::uint64_t Stats::* successes) {
    if (written) {
      ++(this->*successes);
    } else if (written.error().conflict()) {
      ++conflicts;
    }
    return static_cast<bool>(written);
  }

  std::uint64_t ledger_writes = 0;
  std::uint64_t replica_writes = 0;
  std::uint64_t status_writes = 0;
  std::uint64_t places_writes = 0;
  std::uint64_t budget_writes = 0;
  std::uint64_t conflicts = 0;
  std::uint64_t visibility_guesses = 0;
  std::uint64_t recovered_deliveries = 0;
  std::uint64_t overflows = 0;
  std::uint64_t failed_polls = 0;
  Journal journal;
};

}  // namespace autoscaler::scaling
