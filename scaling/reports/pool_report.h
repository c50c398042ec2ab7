#pragma once

#include <optional>
#include <string>
#include <vector>

#include "github/types.h"
#include "scaling/rules/history.h"
#include "scaling/rules/job_counts.h"
#include "scaling/rules/pool_id.h"

namespace autoscaler::scaling {

// One pool of any kind as it is now, for people and for metrics.
struct PoolReport {
  // Where its runners register.
  struct Registration {
    github::Scope scope;
    github::GroupName group;                    // Empty for the default group.
    std::optional<k8s::ObjectKey> credentials;  // Its own Secret, if it names one.
    bool forbidden = false;                     // By --allow-scope.
  };

  PoolId id;
  std::string target;  // The kind and name of what holds its count.
  std::optional<Registration> registration;
  bool takes_deliveries = false;
  bool polls_github = false;

  std::optional<int> replicas;
  std::optional<int> stored_replicas;  // They differ only in a dry run.
  int minimum = 0;                     // With its schedules.
  std::optional<int> maximum;
  JobCounts jobs;
  std::chrono::seconds longest_wait{};  // Of the jobs that have not started.
  std::vector<History::Sample> last_hour;

  std::string reason;  // Why it has its count; "" if that is not known here.
  std::vector<std::string> faults;
  std::vector<std::string> limits;  // What holds it back, though nothing is broken.
};

}  // namespace autoscaler::scaling
