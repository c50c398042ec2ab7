#pragma once

#include <memory>

#include "scaling/hra/arrivals.h"
#include "scaling/hra/monitor.h"
#include "scaling/manager.h"
#include "scaling/module_type.h"

namespace autoscaler::scaling::hra {

ModuleType module_type();

struct Autoscaler;
struct Webhook;
class EventRecorder;
class Fallback;
class JobRouter;

// HorizontalRunnerAutoscalers, with the controllers "webhook" and "autoscaler". With neither, it
// only tells the targets what their ledgers hold, and does without the CRD. `manager` must outlive
// it.
class HraModule final : public Module {
 public:
  explicit HraModule(Manager& manager);
  ~HraModule() override;
  HraModule(const HraModule&) = delete;
  HraModule& operator=(const HraModule&) = delete;

  std::vector<k8s::Definition> definitions() const override;
  std::vector<k8s::Permission> permissions(const k8s::Namespace& ns) const override;
  void start() override;
  Task<> watch() override { return pools_.watch(); }
  std::string problem() const override;
  bool idle() const override;
  void begin_shutdown() override;
  JobSink* job_sink() override;
  std::vector<PoolReport> pools() const override;
  std::vector<UnmatchedJob> unmatched_jobs() const override;
  std::vector<std::string> notices() const override;
  void collect(Metrics& metrics) const override;
  void examine(Checkup& checkup) override;
  std::optional<HeldJob> find_job(github::JobId job) const override;
  void explain(Explanation& explanation) override;
  void hand_back(Handback& handback) override;
  Result<std::vector<std::string>> release(const PoolId& pool,
                                           std::optional<github::JobId> job) override;

  const Pools& cache() const { return pools_; }
  // Zero when no delivery log is read.
  Duration recovery_lag() const;

 private:
  bool has_controllers() const;
  void on_pool_change(const k8s::ObjectKey& key);
  bool sets_replicas_now() const;
  std::vector<std::string> faults_of(const PoolState& state) const;
  std::vector<std::string> limits_of(const PoolState& state, const PoolReport& report) const;
  std::string reason_for(const PoolState& state) const;
  PoolReport report_on(const PoolState& state) const;

  Manager& manager_;
  const Settings& settings_;
  Cluster cluster_;
  Pools pools_;
  // The service's.
  std::optional<Monitor> monitor_;
  std::optional<Arrivals> arrivals_;
  std::unique_ptr<Webhook> webhook_;
  std::unique_ptr<Autoscaler> autoscaler_;
  std::unique_ptr<Fallback> fallback_;
  std::unique_ptr<EventRecorder> events_;
  // The subcommands'. They are kept here because their work may outlast the call.
  std::unique_ptr<BudgetSelection> budgets_;
  std::unique_ptr<JobRouter> router_;
};

}  // namespace autoscaler::scaling::hra
