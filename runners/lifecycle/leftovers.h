#pragma once

#include "k8s/controller/writer.h"
#include "runners/lifecycle/runner_lists.h"
#include "runners/lifecycle/scope_queues.h"
#include "runners/lifecycle/source.h"

namespace autoscaler::runners {

// Removes the registrations that outlast their pods. Each is noted on its pool, so that a restart
// or a new leader goes on with it.
class Leftovers {
 public:
  // All of these must outlive it.
  struct Parts {
    Loop& loop;
    const LifeSettings& settings;
    RunnerSource& source;
    k8s::Writer& writer;
    RunnerLists& lists;
  };
  // Whether a pod that is running has this name in that scope.
  using IsInUse = std::function<bool(const RegistrationScope&, const github::RunnerName&)>;

  using Remove = std::function<Task<Result<github::Removal>>(const Leftover&, github::RunnerId)>;

  Leftovers(Parts parts, IsInUse is_in_use, Remove remove);

  // Once it succeeds, the pod is not needed any more.
  k8s::Writer::Written add(std::optional<PoolId> pool, Leftover leftover);
  // Takes up those that a pool has stored.
  void adopt(const PoolId& pool);
  void clear() { entries_.clear(); }

  // Whether what GitHub lists under the pod's name, with that id, may be one of these.
  bool may_be_listed_as(const RunnerPod& pod, std::optional<github::RunnerId> id) const;

 private:
  struct Entry {
    Leftover leftover;
    std::optional<PoolId> pool;
    RunnerLists::Follower follower;
    Readings readings;
    bool is_settled = false;
  };

  void follow(const std::optional<PoolId>& pool, const Leftover& leftover);
  Task<k8s::StepResult> step(k8s::ObjectKey key);
  // Whether there is nothing more to do at GitHub.
  Task<bool> settle(Leftover leftover, Readings readings);

  Parts parts_;
  IsInUse is_in_use_;
  Remove remove_;
  std::map<k8s::ObjectKey, Entry> entries_;  // By their pod's namespace and uid.
  ScopeQueues queues_;
};

}  // namespace autoscaler::runners
