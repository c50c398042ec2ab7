#pragma once

#include <functional>
#include <map>

#include "k8s/leadership/gate.h"
#include "scaling/accounts.h"
#include "scaling/hra/pools.h"
#include "scaling/hra/rules/pull_metrics.h"

namespace autoscaler::scaling::hra {

// Works out what each HRA's metrics ask for, in rounds of --sync-period. A poll that fails leaves
// the last demand. Its arguments must outlive it.
class MetricPoller {
 public:
  MetricPoller(Loop& loop, Targets& targets, Pools& pools, Accounts& accounts, k8s::Gate& gate,
               Duration period);

  PullDemand demand(const Hra& hra) const;

  // What is wrong with the pool's metrics, or with their last poll.
  std::vector<std::string> problems(const k8s::ObjectKey& pool) const;

  // Makes `replicas` the least demand until the next whole poll.
  void inherit(const Hra& hra, int replicas);

  // Emitted for each pool whose demand has changed.
  Signal<k8s::ObjectKey> changed;

  std::uint64_t failed_polls() const { return failed_polls_; }

 private:
  // A poll is repeated within a round only if one of these changes.
  struct Question {
    MonoTime round;
    std::vector<Metric> metrics;
    PoolPtr pool;
    AccountPtr account;

    bool operator==(const Question&) const = default;
  };
  struct Polled {
    k8s::Uid uid;
    PullDemand demand;
    std::optional<Question> question;
    int inherited = 0;  // The least demand, until a poll has no gaps.
    std::vector<std::string> warnings;
    std::string failure;  // The cause when it was first seen.
  };

  bool is_polled(const PoolState* state) const;
  Polled& polled_for(const Hra& hra);
  Task<k8s::StepResult> step(k8s::ObjectKey key);
  Task<Result<PullDemand>> poll(Question question, PullMetrics metrics);
  Task<Result<PullDemand>> poll_runners(Question question, BusyMetric metric);
  void record(const Hra& hra, Result<PullDemand> demand, std::vector<std::string> warnings);

  Loop& loop_;
  Targets& targets_;
  const Pools& pools_;
  Accounts& accounts_;
  const k8s::Gate& gate_;
  Duration period_;
  std::uint64_t failed_polls_ = 0;
  MonoTime first_round_;
  std::map<k8s::ObjectKey, Polled> polled_;
  k8s::Controller controller_;
};

}  // namespace autoscaler::scaling::hra
