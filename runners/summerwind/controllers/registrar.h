#pragma once

#include "runners/lifecycle/jit_configs.h"
#include "runners/summerwind/controllers/tracker.h"

namespace autoscaler::runners::summerwind {

// Keeps just-in-time registrations in step with the pods: each goes to one pod, or is removed.
class Registrar {
 public:
  // All of these must outlive it.
  struct Parts {
    Loop& loop;
    Inventory& inventory;
    Tracker& tracker;
    Access& access;
  };

  Registrar(Parts parts, k8s::Gate& gate);

  // Without a config, the runner gets another step when it is worth asking again.
  Result<github::JitConfig, JitConfigs::Pending> config_for(const k8s::ObjectKey& runner,
                                                            const JitProfile& profile) {
    return configs_.get(runner, profile);
  }

  // For a runner that is to get no pod. Its Secret tells what an earlier leader registered.
  void withdraw(const k8s::ObjectKey& runner) { configs_.withdraw(runner); }
  void withdraw(const k8s::ObjectKey& runner, const TokenSecret& secret);

 private:
  void on_runner_change(const k8s::ObjectKey& key);
  bool is_in_use(const github::Scope& scope, const github::RunnerName& name) const;

  Parts parts_;
  JitConfigs configs_;
};

}  // namespace autoscaler::runners::summerwind
