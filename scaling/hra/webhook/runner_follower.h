#pragma once

#include <map>

#include "scaling/hra/webhook/ledger_writer.h"
#include "scaling/hra/webhook/runner_pods.h"
#include "scaling/settings.h"

namespace autoscaler::scaling::hra {

// Checks running jobs against their runners' pods. It releases a job whose pod is gone, so that a
// lost `completed` costs nothing, and moves one whose pod is in another pool. Its arguments must
// outlive it.
class RunnerFollower {
 public:
  RunnerFollower(Loop& loop, const Cluster& cluster, Pools& pools, RunnerPods& pods,
                 const JobFinder& finder, LedgerWriter& ledger, const Settings& settings);

 private:
  struct Suspect {
    Ledger::Entry entry;
    github::Job job;
    github::RunnerName runner;
  };

  Task<k8s::StepResult> step(k8s::ObjectKey key);
  std::vector<Suspect> suspects_in(const k8s::ObjectKey& key) const;

  Loop& loop_;
  const Cluster& cluster_;
  Pools& pools_;
  RunnerPods& pods_;
  const JobFinder& finder_;
  LedgerWriter& ledger_;
  const Settings& settings_;
  k8s::Controller controller_;
  // For pools in which a read settled nothing, so that each write does not bring another read.
  std::map<k8s::ObjectKey, MonoTime> rests_until_;
};

}  // namespace autoscaler::scaling::hra
