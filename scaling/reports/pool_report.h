#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "github/types.h"
#include "scaling/health/trouble.h"
#include "scaling/rules/history.h"
#include "scaling/rules/job_counts.h"
#include "scaling/rules/pool_id.h"
#include "scaling/rules/shares.h"
#include "scaling/spares/spare_plan.h"

namespace autoscaler::scaling {

// Where the leader leaves its verdict on a pool.
inline constexpr const char* health_annotation = "runner-autoscaler.dev/health";

// One pool of any kind as it is now, for people and for metrics.
struct PoolReport {
  // Where its runners register.
  struct Registration {
    github::Scope scope;
    github::GroupName group;                    // Empty for the default group.
    std::optional<k8s::ObjectKey> credentials;  // Its own Secret, if it names one.
    bool forbidden = false;                     // By --allow-scope.
  };

  static constexpr std::size_t max_waiting_jobs = 10;

  PoolId id;
  k8s::Resource resource;
  k8s::Uid uid;
  PoolId owner_of_pods;
  std::string stored_verdict;  // Its health_annotation.
  bool is_in_charge = false;   // No other operator serves it now.
  std::string target;          // The kind and name of what holds its count.
  std::optional<Registration> registration;
  std::vector<github::Label> labels;  // Its runners'.
  bool takes_deliveries = false;
  bool only_leader_hears_jobs = false;
  bool polls_github = false;

  std::optional<int> replicas;
  std::optional<int> stored_replicas;  // They differ only in a dry run.
  int minimum = 0;                     // With its schedules.
  std::optional<int> maximum;
  std::optional<SparePlan> spares;
  JobCounts jobs;
  std::chrono::seconds longest_wait{};   // Of the jobs that have not started.
  std::vector<WaitingJob> waiting_jobs;  // The oldest few of those, the oldest first.
  std::vector<History::Sample> last_hour;

  std::string reason;  // Why it has its count; "" if that is not known here.
  std::vector<std::string> faults;
  std::vector<std::string> limits;  // What holds it back, though nothing is broken.
  std::optional<Trouble> cap;       // Which of those keeps its backlog waiting.

  // A module gives the faults whose cause it knows. An examination completes all three.
  std::vector<Trouble> troubles;
  std::optional<RunnerCounts> runners;
  std::uint64_t interrupted_jobs = 0;
};

// For a pool that asks for `wanted` runners. A ceiling that names no budget is about to rise.
inline std::optional<Trouble> budget_trouble(const std::optional<Ceiling>& ceiling, int wanted) {
  return ceiling && !ceiling->budget.empty() && ceiling->replicas < wanted
             ? std::optional(Trouble{Cause::budget, describe(*ceiling, wanted)})
             : std::nullopt;
}

// Keeps the oldest few, in their order.
inline void keep_oldest(std::vector<WaitingJob>& jobs) {
  std::ranges::sort(jobs, {}, [](const WaitingJob& job) { return std::tie(job.since, job.name); });
  jobs.resize(std::min(jobs.size(), PoolReport::max_waiting_jobs));
}

// A job for a self-hosted runner that no pool here can take.
struct UnmatchedJob {
  // Until then, another cluster may well be about to start it.
  static constexpr std::chrono::seconds patience = 10min;

  github::Job job;
  Timestamp since;
  std::string reason;
};

}  // namespace autoscaler::scaling
