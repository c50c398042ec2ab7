#pragma once

#include <optional>
#include <set>
#include <vector>

#include "runners/summerwind/views.h"
#include "scaling/rules/target.h"

// What a pool is asked for, and by whom.
namespace autoscaler::runners::summerwind {

// How long a runner that has had its job stays unreplaced while the demand does not change.
inline constexpr std::chrono::seconds longest_hold = 10min;

struct Demand {
  // A change in any of these may mean that another job needs a runner.
  struct Signal {
    int replicas = 0;
    std::optional<Timestamp> effective_time;
    std::vector<github::JobId> waiting;

    bool operator==(const Signal&) const = default;
  };

  Signal signal;
  int needed = 0;  // The replicas, less those that only the scale-down delay keeps.
  int floor = 0;   // These are always met at once.
  std::multiset<github::RunnerName> running;  // The runners that are known to hold a job.
};

// `load` is what its autoscaler tells, if it has one.
Demand demand_on(const Workload& pool, std::optional<scaling::Load> load, Timestamp now);

}  // namespace autoscaler::runners::summerwind
