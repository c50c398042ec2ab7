#pragma once

#include <map>

#include "github/actions/listing_cache.h"

namespace autoscaler::github {

struct JobPages {
  std::map<std::string_view, Listing<RunId>> runs_by_status;
  std::map<RunId, Listing<ActiveJob>> jobs_by_run;
};

// Each repository's jobs that have not finished. `client` must outlive it.
class JobCache : public ListingCache<Repository, ActiveJob, JobPages> {
 public:
  JobCache(Loop& loop, Client& client);
};

}  // namespace autoscaler::github
