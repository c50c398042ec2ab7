#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "runners/summerwind/rules/demand.h"

// How many runners a pool adds, and which ones leave.
namespace autoscaler::runners::summerwind {

struct Member {
  // In the order in which they are given up.
  enum class Stage : std::uint8_t { ordered, pending, started, registered };

  k8s::ObjectKey key;
  k8s::Uid parent;  // Its RunnerReplicaSet or RunnerSet.
  Timestamp created;
  Stage stage = Stage::ordered;
  github::RunnerName runner_name;
  bool is_current = true;  // It is of the present template.
  bool is_leaving = false;
  bool has_stopped = false;
  bool looks_busy = false;  // To GitHub.
  // When the ledger let go of the one job of an ephemeral runner, which is then about to exit.
  std::optional<Timestamp> spent_since;
};

struct PoolSnapshot {
  // The set that new runners belong to; null if there is none, or its template has a fault.
  WorkloadPtr parent() const;

  WorkloadPtr pool;
  std::vector<WorkloadPtr> replica_sets;  // Of a RunnerDeployment.
  std::vector<Member> members;
  Demand demand;
  // How many ephemeral runners have exited after jobs that nobody told us of, since the demand last
  // changed. Their replicas are about to be released, so they are not replaced until the demand
  // changes or longest_hold has passed.
  int held_back = 0;
};

struct Dismissal {
  k8s::ObjectKey runner;
  std::string reason;
  bool is_a_choice = false;  // Another could go in its place, so GitHub's busy flags matter.
};

struct PoolPlan {
  int create = 0;
  std::vector<Dismissal> dismiss;
  std::optional<Timestamp> changes_at;  // When time alone could give another plan.
};

PoolPlan plan_pool(const PoolSnapshot& snapshot, Timestamp now);

}  // namespace autoscaler::runners::summerwind
