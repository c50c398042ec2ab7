#pragma once

#include <memory>

#include "github/visibility_cache.h"
#include "scaling/pools.h"
#include "scaling/rules/router.h"

namespace autoscaler::scaling {

struct Routing {
  Route route;
  std::shared_ptr<const github::RunnerGroups> groups;  // Null if not needed, or not to be had.
  bool guessed = false;                                // They were needed, and not to be had.
};

// Applies the routing rules, asking GitHub when they need it. Its arguments must outlive it.
class JobRouter {
 public:
  // `github` is null without credentials.
  JobRouter(Loop& loop, const Pools& pools, github::Client* github, Duration cache_ttl);

  Task<Routing> find(github::Job job, github::Urgency urgency = github::Urgency::routing);

  // The pool to try after `current`; null if there is none, or if that would be a guess.
  Task<PoolPtr> find_next(github::Job job, PoolPtr current);

 private:
  const Pools& pools_;
  std::optional<github::VisibilityCache> visibility_;
  Duration cache_ttl_;
};

}  // namespace autoscaler::scaling
