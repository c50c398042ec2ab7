#pragma once

// How many runners a pool wants, and which ones leave.

#include "runners/evryfs/views.h"
#include "runners/lifecycle/rules/sizing.h"
#include "scaling/rules/target.h"

namespace autoscaler::runners::evryfs {

struct Count {
  int runners = 0;
  std::string reason;
  bool is_capped = false;  // By its maxRunners.
  int wanted = 0;          // Before its budgets.
  int busy = 0;
};

// What its HRA asks for, or else one more than are busy. Its own bounds hold either way, but a
// budget comes before its minimum.
Count count_for(const Pool& pool, const std::optional<scaling::Load>& load, int busy);

struct PoolSnapshot {
  PoolPtr pool;
  std::vector<Member> members;
  std::optional<scaling::Load> load;
  bool has_made_room = false;
  bool is_refused_room = false;  // A quota has just refused it a pod.
};

struct Plan : PoolPlan {
  Count count;
  std::optional<Timestamp> changes_at;
};

Plan plan_pool(const PoolSnapshot& snapshot, Timestamp now);

// `error` is empty if all is well.
Status status_for(const Pool& pool, int size, const std::string& error, Timestamp now);

}  // namespace autoscaler::runners::evryfs
