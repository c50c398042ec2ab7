#pragma once

#include <map>
#include <vector>

#include "common/time.h"
#include "k8s/object.h"
#include "runners/lifecycle/rules/standing.h"

// How many runners a pool adds, and which ones leave.
namespace autoscaler::runners {

struct Demand {
  // A change in any of these may mean that another job needs a runner.
  struct Signal {
    int replicas = 0;
    std::optional<Timestamp> effective_time;
    std::vector<github::JobId> waiting;

    bool operator==(const Signal&) const = default;
  };

  int replicas() const { return signal.replicas; }

  Signal signal;
  int needed = 0;  // The replicas, less those that only the scale-down delay keeps.
  int floor = 0;   // These are always met at once.
  std::multimap<github::RunnerName, github::JobId> running;  // The jobs that we were told of.
  std::optional<Timestamp> changes_at;  // When time alone could give another demand.
};

struct Member {
  // In the order in which they are given up.
  enum class Stage : std::uint8_t { ordered, pending, started, registered };

  k8s::ObjectKey key;
  k8s::Uid parent;  // Its direct owner.
  Timestamp created;
  Stage stage = Stage::ordered;
  github::RunnerName runner_name;
  bool is_current = true;  // It is of the present template.
  bool is_leaving = false;
  bool has_stopped = false;
  bool lacks_room = false;  // Under a quota, or on the nodes.
  Standing standing;
};

struct PoolMembers {
  std::vector<Member> members;
  Demand demand;
  // How many ephemeral runners have exited after jobs that nobody told us of, since the demand last
  // changed. Their replicas are about to be released, so they are not replaced for a while.
  int held_back = 0;
  std::optional<int> limit;  // On its pods that have not stopped, in a rollout too.
  std::optional<int> surge;  // How many more than it wants it may have in a rollout.
  // An old runner has left to make room, and no new one has registered since.
  bool has_made_room = false;
};

struct Dismissal {
  k8s::ObjectKey runner;
  std::string reason;
  bool is_a_choice = false;  // Another could go in its place, so GitHub's busy flags matter.
  bool makes_room = false;
};

struct PoolPlan {
  int create = 0;
  std::vector<Dismissal> dismiss;
};

PoolPlan size_pool(const PoolMembers& pool);

}  // namespace autoscaler::runners
