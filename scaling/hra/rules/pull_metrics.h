#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "scaling/hra/rules/routing/pool.h"

// An HRA's metrics: what they ask for, given what GitHub reports. The arithmetic is ARC's.
namespace autoscaler::scaling::hra {

// PercentageRunnersBusy. An adjustment above 0 replaces the factor.
struct BusyMetric {
  double up_threshold = 0.8;
  double down_threshold = 0.3;
  double up_factor = 1.3;
  double down_factor = 0.7;
  int up_adjustment = 0;
  int down_adjustment = 0;
};

// TotalNumberOfQueuedAndInProgressWorkflowRuns.
struct QueueMetric {
  std::vector<github::Repository> repositories;  // Sorted, and each once.
};

struct PullMetrics {
  std::optional<BusyMetric> busy;
  std::optional<QueueMetric> queue;  // With both, it counts only when `busy` asks for nothing.
  std::string ignored;               // Which later entries cannot be used, and why; or "".

  // What is wrong with them, though they can be polled.
  std::vector<std::string> warnings() const;
};

// Fails if the first entry cannot be used. There must be one.
Result<PullMetrics> read_metrics(std::span<const Metric> metrics, const Scope& scope);

// What a poll saw of a pool's runners, and of the jobs that they could take.
struct RunnerCensus {
  int runners = 0;
  int registered = 0;
  int busy = 0;
  int terminating_busy = 0;  // Busy only by GitHub's refusal to remove them.
  int desired = 0;
};
struct JobCensus {
  int queued = 0;
  int in_progress = 0;
  int not_yet_queued = 0;
};

struct PullDemand {
  int replicas = 0;
  std::string reason;
  std::optional<RunnerCensus> runners;
  std::optional<JobCensus> jobs;
  std::vector<std::string> faults;  // Of the parts that could not be read.
  bool has_gaps = false;            // Nothing is known of some such part, so `replicas` may be low.
};

// `ours` are the pool's pods and Runners, so a runner may be there twice. `listed` is all of its
// scope's.
int count_busy(std::span<const RunnerState> ours, std::span<const github::Runner> listed);
RunnerCensus count_runners(std::span<const RunnerState> ours,
                           std::span<const github::Runner> listed);

// `replicas` is what the target has now.
PullDemand demand_of(const BusyMetric& metric, int replicas, int busy);

// The jobs in that status that the pool's runners could take; without one, the queued and running.
int count_jobs_for(const Pool& pool, std::span<const github::ActiveJob> jobs,
                   std::optional<github::ActiveJob::Status> status = {});

}  // namespace autoscaler::scaling::hra
