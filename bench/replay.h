#pragma once

#include "bench/arrivals.h"

namespace autoscaler::bench {

// A replay scores only what comes after this.
inline constexpr std::chrono::seconds learning_time = 7 * 24h;

struct Score {
  double share = 0;  // Of the jobs, those that found an idle runner.
  double idle_minutes = 0;
};

// In both, a runner takes `start_time` to come and serves one job, and the pool has no maximum. The
// first uses the service's own rule. The trace must have a job after the learning time.
Score replay_rule(const Trace& trace, double share, std::chrono::seconds start_time);
Score replay_fixed(const Trace& trace, int spares, std::chrono::seconds start_time);

// The fewest fixed spares that reach a share. To be fair to them, the number and its idle minutes
// lie between those of the two whole numbers around it.
struct FixedSpares {
  double spares = 0;
  double idle_minutes = 0;
};
FixedSpares best_fixed(const Trace& trace, double share, std::chrono::seconds start_time);

}  // namespace autoscaler::bench
