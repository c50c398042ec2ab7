#pragma once

#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "github/types.h"
#include "k8s/object.h"

// How the pools of a RunnerBudget share its cap.
namespace autoscaler::scaling {

// What one pool would use if there were no cap. Each count includes the one before it.
struct Claim {
  // When a job was queued. Its id orders the jobs of one second, since GitHub's ids rise.
  using Wait = std::pair<Timestamp, github::JobId>;

  k8s::ObjectKey pool;
  int running = 0;
  int jobs = 0;    // With those that wait, as far as maxReplicas allows.
  int demand = 0;  // With its minimum, its pull metrics and reservations that are no jobs.
  int held = 0;    // With what its scale-down delay keeps.
  std::vector<Wait> waiting;  // All its jobs that have not started, longest first.

  bool operator==(const Claim&) const = default;
};

// The most replicas that a budget allows a pool for now.
struct Ceiling {
  k8s::ObjectName budget;
  int replicas = 0;
};

// Each claim's share, in the same order. Running jobs keep their places, even beyond the cap. Then,
// for each further count of a Claim in turn, the next place goes to the pool that has the fewest,
// and of those to the one whose job has waited longest, or else the first by name.
std::vector<int> share_out(int concurrent, std::span<const Claim> claims);

// How many replicas a pool that has `own` may be given now, while `others` are in use elsewhere
// under `cap`. So one pool is lowered before another is raised.
int ceiling_of(int share, int own, std::int64_t others, std::int64_t cap);

}  // namespace autoscaler::scaling
