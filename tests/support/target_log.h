#pragma once

#include <algorithm>
#include <map>

#include "k8s/cache/store.h"
#include "k8s/codec.h"
#include "tests/support/local_cluster.h"

namespace autoscaler::test {

// Every version of the namespace's RunnerDeployments, in the order in which they were stored. Make
// it with TestLoop::make().
class TargetLog {
 public:
  TargetLog(TestLoop& loop, TestNamespace& ns)
      : store_(loop, ns.client(), {summerwind::deployment_resource, ns.name()},
               decode_runner_deployment) {
    store_.changed.subscribe([this](const k8s::ObjectKey& key) {
      const auto target = store_.find(key);
      const int now = target ? target->replicas.value_or(0) : 0;
      const int rise = now - std::exchange(replicas_[key.name.str()], now);
      total += rise;
      peak = rise > 0 ? std::max(peak, total) : peak;
    });
    store_.start();
    loop.eventually([this] { return store_.synced().is_set(); });
  }

  int total = 0;  // Of their replicas.
  int peak = 0;   // The highest total that a raise has made.

 private:
  k8s::Store<scaling::Target> store_;
  std::map<std::string, int> replicas_;
};

}  // namespace autoscaler::test
