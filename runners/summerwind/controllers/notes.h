#pragma once

#include <set>

#include "common/async/backoff.h"
#include "runners/lifecycle/runner_lists.h"
#include "runners/summerwind/rules/demand.h"

// What the leader remembers beyond the objects. Losing it costs at most a spare runner or an early
// retry, so it is dropped whenever the lead changes.
namespace autoscaler::runners::summerwind {

struct RunnerNote {
  std::optional<PoolId> pool;
  // Set until the runner's own object is in the store. Its name is fixed meanwhile, so neither a
  // stale watch nor a lost reply can make it twice.
  WorkloadPtr ordered_for;
  std::string dismissal;      // Why its pool has chosen it to go, or "".
  bool met_namesake = false;  // Creating one of its objects has found that name taken.
  bool lacks_room = false;    // A full quota has refused its pod.
  k8s::Uid pod;
  std::optional<github::RunnerId> last_issued;  // The id that its latest pod was made with.
  bool has_registered = false;
  Hash checked;  // The spec of a lone Runner, once it has been searched for unknown fields.
};

struct PoolNote {
  Hash hash;
  std::vector<std::string> stray_fields;
  std::string fault;
  std::set<k8s::ObjectKey> orders;
  std::optional<MonoTime> first_seen;
  WorkloadPtr observed;  // As it was when its runners were last observed.

  // While it waits for GitHub's word on who is busy.
  struct Choice {
    MonoTime since;
    RunnerLists::Follower follower;
  };
  std::optional<Choice> choice;

  // The demand when it last ordered a runner. While that lasts, and until `hold_ends`, `used`
  // counts what becomes PoolSnapshot::held_back.
  Demand::Signal answered;
  MonoTime hold_ends = MonoTime::min();
  int used = 0;

  bool has_made_room = false;
  bool awaits_claims = false;
  MonoTime refused_until = MonoTime::min();
  Backoff refusals{1s, 30s};

  MonoTime last_step;
  std::size_t size = 0;  // Its runners at that time.
};

}  // namespace autoscaler::runners::summerwind
