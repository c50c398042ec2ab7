#pragma once

#include <functional>
#include <map>

#include "scaling/accounts.h"
#include "scaling/authority.h"
#include "scaling/hra/rules/pull_metrics.h"
#include "scaling/hra/stats.h"

namespace autoscaler::scaling {

// Works out what each HRA's metrics ask for, in rounds of --sync-period. A poll that fails leaves
// the last demand. Its arguments must outlive it.
class MetricPoller {
 public:
  MetricPoller(Loop& loop, k8s::Client& kubernetes, Cluster& cluster, Pools& pools,
               Accounts& accounts, Authority& authority, Duration period, Stats& stats);

  PullDemand demand(const k8s::Hra& hra) const;

  // What is wrong with the pool's metrics, or with their last poll.
  std::vector<std::string> problems(const k8s::ObjectKey& pool) const;

  // Makes `replicas` the least demand until the next good poll.
  void inherit(const k8s::Hra& hra, int replicas);

  // `observer` gets each pool whose demand has changed.
  void observe(std::function<void(const k8s::ObjectKey&)> observer) {
    observer_ = std::move(observer);
  }

 private:
  // A poll is repeated within a round only if one of these changes.
  struct Question {
    MonoTime round;
    std::vector<k8s::Metric> metrics;
    PoolPtr pool;
    AccountPtr account;

    bool operator==(const Question&) const = default;
  };
  struct Polled {
    k8s::Uid uid;
    PullDemand demand;
    std::optional<Question> question;
    std::string ignored;
    std::string failure;  // The cause when it was first seen.
  };

  bool is_polled(const PoolState* state) const;
  Polled& polled_for(const k8s::Hra& hra);
  Task<k8s::WorkQueue::Outcome> step(k8s::ObjectKey key);
  Task<Result<PullDemand>> poll(Question question, PullMetrics metrics);
  Task<Result<PullDemand>> poll_runners(Question question, BusyMetric metric);
  Task<Result<std::vector<k8s::RunnerState>>> list_ours(k8s::TargetRef target);
  void record(const k8s::Hra& hra, const Result<PullDemand>& demand, const std::string& ignored);

  Loop& loop_;
  k8s::Client& kubernetes_;
  Cluster& cluster_;
  const Pools& pools_;
  Accounts& accounts_;
  const Authority& authority_;
  Duration period_;
  Stats& stats_;
  MonoTime first_round_;
  std::map<k8s::ObjectKey, Polled> polled_;
  k8s::WorkQueue queue_;
  std::function<void(const k8s::ObjectKey&)> observer_;
};

}  // namespace autoscaler::scaling
