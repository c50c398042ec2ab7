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
  // How long lacks_runners() has held. Only the leader has been watching.
  std::optional<std::chrono::seconds> lacking_for;
};

// Whether it needs a runner that it may not be getting, for a reason other than its size.
bool lacks_runners(const PoolReport& pool);

inline Duration examination_interval(Duration sync_period) {
  return std::min<Duration>(4s, sync_period);
}

// With that interval, a pod's trouble then shows within 30 s.
inline std::chrono::seconds patience_for(Duration sync_period) {
  return std::min<std::chrono::seconds>(20s,
                                        std::chrono::ceil<std::chrono::seconds>(2 * sync_period));
}

// What to say of pods that are held up, or have failed, with Kubernetes' `words` for it.
std::string message_for(Cause cause, const std::string& words);

// The gravest first, each with its fix.
std::vector<Trouble> diagnose(const PoolReport& pool, const Signs& signs, Timestamp now);

// These go by Kubernetes' words: for a pod that has not started, and for one that it would not
// create.
Cause cause_of_holdup(std::string_view words);
Cause cause_of_refusal(std::string_view words);

}  // namespace autoscaler::scaling
