#pragma once

#include <vector>

#include "scaling/accounts.h"
#include "scaling/hra/pools.h"
#include "scaling/hra/rules/routing/router.h"

namespace autoscaler::scaling::hra {

struct Routing {
  Route route;
  Visibility visibility;  // Empty if GitHub was not asked.
  bool guessed = false;   // The route needed an answer that was not to be had.
};

// Applies the routing rules, asking GitHub when they need it. Its arguments must outlive it.
class JobRouter {
 public:
  JobRouter(Loop& loop, const Pools& pools, Accounts& accounts, Duration cache_ttl)
      : loop_(loop), pools_(pools), accounts_(accounts), cache_ttl_(cache_ttl) {}

  Task<Routing> find(github::Job job, github::Urgency urgency = github::Urgency::routing);

  // It costs the same however many pools match, once it has been asked about such a job.
  std::shared_ptr<const Shortlist> shortlist(const github::Job& job);

  // Where the job goes if `winner` is full, in order.
  Task<std::vector<Routing>> find_overflow(github::Job job, PoolPtr winner,
                                           github::Urgency urgency);

  // The pool to try after `current`; null if there is none, or if that would be a guess.
  Task<PoolPtr> find_next(github::Job job, PoolPtr current);

  // What GitHub says of the groups of these pools, whether or not a route depends on it,
  // or they are open.
  struct Answers {
    Visibility visibility;
    std::string caveat;  // What a route that rests on them must add to its reason.
  };
  Task<Answers> survey(std::vector<PoolPtr> pools, github::Repository repository) {
    return ask_for(std::move(pools), std::move(repository), cache_ttl_, github::Urgency::routing,
                   Closed::too);
  }

  // How often an answer came from the cache, and how often GitHub was needed.
  std::uint64_t cache_hits() const { return cache_hits_; }
  std::uint64_t cache_misses() const { return cache_misses_; }

 private:
  enum class Closed : std::uint8_t { skipped, too };
  using Answer = std::optional<github::VisibilityCache::Answer>;  // Absent without credentials.

  // Asks at once with each set of credentials that these pools' groups need.
  Task<Answers> ask_for(std::vector<PoolPtr> pools, github::Repository repository, Duration max_age,
                        github::Urgency urgency, Closed closed = Closed::skipped);
  Task<> ask_with(std::optional<k8s::ObjectKey> secret, github::Repository repository,
                  Duration max_age, github::Urgency urgency, Future<Answer> answer);

  Loop& loop_;
  const Pools& pools_;
  Accounts& accounts_;
  Duration cache_ttl_;
  std::map<std::pair<std::vector<Scope>, std::vector<github::Label>>,
           std::shared_ptr<const Shortlist>>
      shortlists_;
  std::uint64_t shortlists_generation_ = 0;  // Of the index.
  std::uint64_t cache_hits_ = 0;
  std::uint64_t cache_misses_ = 0;
};

}  // namespace autoscaler::scaling::hra
