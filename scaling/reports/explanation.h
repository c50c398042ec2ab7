#pragma once

#include <optional>
#include <string>
#include <vector>

#include "github/types.h"
#include "scaling/health/trouble.h"
#include "scaling/rules/job_counts.h"
#include "scaling/rules/pool_id.h"

namespace autoscaler::scaling {

// What `explain` has found.
struct Explanation {
  struct Candidate {
    PoolId pool;
    bool can_take = false;
    std::string reason;
    std::vector<github::Label> missing_labels;
  };

  // The job in the pool that holds it.
  struct Held {
    PoolId pool;
    JobState state = JobState::placed;
    github::RunnerName runner;
    Timestamp queued_at;
    Timestamp expires;
    std::size_t position = 0;  // From 1, among the jobs that have not started; 0 for one that has.
    std::size_t line = 0;
    std::string waits_for;
  };

  // The question.
  github::Job job;
  bool has_labels = true;
  bool from_manifests = false;  // The pools come from saved files, which know of no job.

  std::optional<PoolId> chosen;
  std::string reason;
  std::optional<Held> held;
  std::vector<Candidate> candidates;
  std::vector<std::string> notes;
  std::vector<std::string> hints;  // About its pods. They are shown unless a trouble says more.
  std::vector<Trouble> troubles;   // Of the chosen pool.
};

}  // namespace autoscaler::scaling
