#pragma once

#include <map>

#include "github/actions/listing_cache.h"

namespace autoscaler::github {

// A repository's jobs that have not finished, less those that have been queued for too long.
struct ActiveJobs {
  std::vector<ActiveJob> jobs;
  // Why some run could not be read, or "". Its jobs are then as they last were.
  std::string fault;
  bool has_gaps = false;  // Some run has not been read yet.
};

// What is kept from one listing of a repository to the next.
struct JobPages {
  struct Run {
    RunId id;
    bool is_held = false;  // It waits for an approval, or for its concurrency group.
    std::optional<Timestamp> updated;

    bool operator==(const Run&) const = default;
  };
  struct Job : ActiveJob {
    std::optional<Timestamp> created;
  };
  struct Reading {
    Run run;
    Listing<Job> jobs;
    MonoTime at;
    bool is_dormant = false;  // None of its jobs can need a runner until the run changes.
  };

  std::map<std::string_view, Listing<Run>> runs_by_status;
  std::map<RunId, Reading> readings;
  std::map<RunId, MonoTime> failed_at;
};

// `client` must outlive it.
class JobCache : public ListingCache<Repository, ActiveJobs, JobPages> {
 public:
  JobCache(Loop& loop, Client& client);
};

}  // namespace autoscaler::github
