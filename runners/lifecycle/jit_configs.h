#pragma once

#include <functional>
#include <map>
#include <memory>

#include "common/async/backoff.h"
#include "k8s/leadership/gate.h"
#include "runners/lifecycle/access.h"
#include "runners/lifecycle/group_ids.h"
#include "runners/lifecycle/scope_queues.h"

namespace autoscaler::runners {

// Registers runners just in time by the REST API, and answers for each registration until a pod has
// it. A runner goes by its pod's key and name. Nobody waits for GitHub here, so a scope that hangs
// holds up no other pool. Its arguments must outlive it.
class JitConfigs {
 public:
  struct Pending {
    std::string problem;  // Why the last try failed, or "".
  };
  // Whether a pod's runner has this name in that scope.
  using IsInUse = std::function<bool(const github::Scope&, const github::RunnerName&)>;

  JitConfigs(Loop& loop, Access& access, k8s::Gate& gate, IsInUse is_in_use);

  // It gives the same config until that is spent or withdrawn, so a pod that is refused costs no
  // further call. Without one, `changed` is emitted when it is worth asking again.
  Result<github::JitConfig, Pending> get(const k8s::ObjectKey& runner, const JitProfile& profile);
  Signal<k8s::ObjectKey> changed;

  // The runner has a pod, with that id or none. Any other registration for it is withdrawn.
  void spend(const k8s::ObjectKey& runner, std::optional<github::RunnerId> id);
  // No pod will come, so whatever was registered for it is removed.
  void withdraw(const k8s::ObjectKey& runner);
  // The same for a registration that an earlier leader may have made.
  void withdraw(const k8s::ObjectKey& runner, const Issued& issued);

 private:
  struct Order {
    github::RunnerName name() const { return github::RunnerName(runner.name.str()); }

    k8s::ObjectKey runner;
    JitProfile profile;
    std::optional<github::JitConfig> config;
    MonoTime issued;
    bool may_be_registered = false;  // As it is after a call whose reply was lost.
    std::optional<MonoTime> withdrawn;
    std::string problem;
    Backoff backoff{1s, 30s};
  };
  using OrderPtr = std::shared_ptr<Order>;

  // What fails for one of a template's runners fails for all, so they wait together.
  struct Pause {
    MonoTime until = MonoTime::min();
    std::string problem;
    Backoff backoff{1s, 30s};
  };

  k8s::ObjectKey place(Order order);
  Task<k8s::StepResult> step(k8s::ObjectKey ticket);
  Task<k8s::StepResult> fill(OrderPtr order);
  Task<github::ApiResult<github::JitConfig>> issue(OrderPtr order);
  // Removes the runner of the order's name, if it is offline and nobody else's. It returns why one
  // stays, or "".
  Task<github::ApiResult<std::string>> free_name(OrderPtr order);
  bool is_anothers(const Order& order) const;
  void pause(const JitProfile& profile, const std::string& problem);
  void report(Order& order, const std::string& problem) const;

  Loop& loop_;
  Access& access_;
  const k8s::Gate& gate_;
  IsInUse is_in_use_;
  GroupIds groups_;
  // By a ticket, since a runner's next order may come while its last is being withdrawn.
  std::map<k8s::ObjectKey, OrderPtr> orders_;
  std::map<k8s::ObjectKey, k8s::ObjectKey> tickets_;  // Of those that are wanted, by runner.
  std::uint64_t last_ticket_ = 0;
  std::map<JitProfile, Pause> pauses_;
  ScopeQueues queues_;
};

}  // namespace autoscaler::runners
