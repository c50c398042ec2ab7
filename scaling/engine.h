#pragma once

#include <memory>
#include <optional>

#include "scaling/dispatcher.h"
#include "scaling/replica_controller.h"

namespace autoscaler::scaling {

// The scaling loops of one process, wired together. It starts with the loop. The clients must
// outlive it.
class Engine {
 public:
  // `github` is null without credentials.
  Engine(Loop& loop, k8s::Client& kubernetes, github::Client* github, Settings settings);
  ~Engine();
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;

  // Null when this process takes no deliveries.
  Dispatcher* dispatcher();

  // Fails, with the cause, until the first lists are in.
  Result<> readiness() const;

  // Whether every accepted change has been written.
  bool idle() const;

  const Pools& pools() const { return pools_; }
  const Stats& stats() const { return stats_; }

  // Both are zero when no delivery log is read.
  std::size_t recovery_backlog() const;
  Duration recovery_lag() const;

 private:
  struct WebhookController;

  Settings settings_;
  Stats stats_;
  Cluster cluster_;
  Pools pools_;
  std::unique_ptr<WebhookController> webhook_;
  std::optional<ReplicaController> replicas_;
};

}  // namespace autoscaler::scaling
