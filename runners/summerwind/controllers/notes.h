#pragma once

#include <set>

#include "common/async/backoff.h"
#include "runners/summerwind/rules/demand.h"

// What the leader remembers beyond the objects. Losing it costs at most a spare runner or an early
// retry, so it is dropped whenever the lead changes.
namespace autoscaler::runners::summerwind {

// Of a runner's present pod.
struct PodNote {
  k8s::Uid uid;
  bool has_job = false;
  bool had_job = false;
  std::optional<Timestamp> spent_since;
  bool has_registered = false;
  bool has_ended = false;
  bool unregistered_itself = false;
  bool reported_stuck = false;
  MonoTime next_removal = MonoTime::min();
  Backoff removal_backoff{1s, 1min};
};

struct RunnerNote {
  std::optional<PoolId> pool;
  // Set until the runner's own object is in the store. Its name is fixed meanwhile, so neither a
  // stale watch nor a lost reply can make it twice.
  WorkloadPtr ordered_for;
  std::string dismissal;      // Why its pool has chosen it to go, or "".
  int generation = 0;         // Its pool's failed_generations when it was made.
  bool met_namesake = false;  // Creating one of its objects has found that name taken.
  PodNote pod;
};

struct PoolNote {
  Hash hash;  // A new template starts afresh.
  std::string fault;
  std::set<k8s::ObjectKey> orders;
  std::optional<MonoTime> choosing_since;  // While it waits for GitHub's word on who is busy.

  // The demand when it last ordered a runner. While that lasts, and until `hold_ends`, `used`
  // counts what becomes PoolSnapshot::held_back.
  Demand::Signal answered;
  MonoTime hold_ends = MonoTime::min();
  int used = 0;

  int failed_generations = 0;  // How often in a row the replacements of failed pods failed too.
  MonoTime paused_until = MonoTime::min();
  Backoff refusals{1s, 30s};
};

}  // namespace autoscaler::runners::summerwind
