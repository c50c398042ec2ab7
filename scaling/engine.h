#pragma once

#include <memory>

#include "scaling/authority.h"
#include "scaling/hra/monitor.h"
#include "scaling/hra/webhook/dispatcher.h"
#include "scaling/reports/pool_report.h"

namespace autoscaler::scaling {

class EventRecorder;

// The scaling loops of one process, wired together. It starts with the loop. The clients must
// outlive it.
class Engine {
 public:
  // `github` is null without credentials. `github_transport` is for HRAs that bring their own.
  Engine(Loop& loop, k8s::Client& kubernetes, github::Client* github, Settings settings,
         http::Transport* github_transport = nullptr);
  ~Engine();
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;

  // Null when this process takes no deliveries.
  Dispatcher* dispatcher();

  // Fails, with the cause, until the first lists are in.
  Result<> readiness() const;

  // Whether every accepted change has been written.
  bool idle() const;

  // Hands the lead to another replica, for good.
  Task<> resign() { return authority_.resign(); }

  const Pools& pools() const { return pools_; }
  const Stats& stats() const { return stats_; }
  const Authority& authority() const { return authority_; }

  // What the runner controllers share with these.
  Pools& pools() { return pools_; }
  Authority& authority() { return authority_; }
  Accounts& accounts() { return accounts_; }

  const Cluster& cluster() const { return cluster_; }
  const Settings& settings() const { return settings_; }
  const Clock& clock() const { return loop_.clock(); }
  Monitor& monitor() { return monitor_; }
  const Monitor& monitor() const { return monitor_; }

  // In the order of their names. It is empty until the first lists are in.
  std::vector<PoolReport> report() const;

  // The counts that parts keep for themselves.
  struct Counts {
    std::uint64_t cache_hits = 0;
    std::uint64_t cache_misses = 0;
    std::uint64_t event_writes = 0;
    std::uint64_t reverts = 0;
  };
  Counts counts() const;

  // Both are zero when no delivery log is read.
  std::size_t recovery_backlog() const;
  Duration recovery_lag() const;

 private:
  struct WebhookController;
  struct Autoscaler;

  std::vector<std::string> faults_of(const PoolState& state) const;
  PoolReport report_on(const PoolState& state) const;

  Loop& loop_;
  Settings settings_;
  Stats stats_;
  Cluster cluster_;
  Pools pools_;
  Authority authority_;
  Accounts accounts_;
  Monitor monitor_;
  std::unique_ptr<WebhookController> webhook_;
  std::unique_ptr<Autoscaler> autoscaler_;
  std::unique_ptr<EventRecorder> events_;
};

}  // namespace autoscaler::scaling
