#pragma once

// The one place where a pool's health is worked out.

#include "scaling/health/census.h"
#include "scaling/reports/pool_report.h"

namespace autoscaler::scaling {

// What bears on a pool beside its own report.
struct Signs {
  const PoolCensus* census = nullptr;
  std::string refused_credentials;  // GitHub's words, or "".
  std::string refused_deliveries;   // Why every recent one was refused, or "".
  // How long a pod or a job may be held up before that is a trouble.
  std::chrono::seconds patience{};
};

// With the monitor's interval, a pod's trouble then shows within 30 s.
inline std::chrono::seconds patience_for(Duration sync_period) {
  return std::min<std::chrono::seconds>(20s,
                                        std::chrono::ceil<std::chrono::seconds>(2 * sync_period));
}

// The gravest first, each with its fix.
std::vector<Trouble> diagnose(const PoolReport& pool, const Signs& signs, Timestamp now);

// These go by Kubernetes' words: for a pod that has not started, and for one that it would not
// create.
Cause cause_of_holdup(std::string_view words);
Cause cause_of_refusal(std::string_view words);

}  // namespace autoscaler::scaling
