#pragma once

#include <map>

#include "scaling/hra/rules/unplaced.h"
#include "scaling/hra/webhook/reserver.h"

namespace autoscaler::scaling::hra {

// Routes a job again once GitHub answers, if it was routed while GitHub did not. Its arguments must
// outlive it.
class GuessCorrector {
 public:
  GuessCorrector(Loop& loop, const Pools& pools, JobRouter& router, LedgerWriter& ledger,
                 Reserver& reserver, UnplacedJobs& unplaced);

  // `job` is stored as guessed. It is forgotten once it is corrected, starts or ends.
  void add(github::Job job);
  bool knows(github::JobId job) const { return jobs_.contains(job); }

 private:
  Task<> run();
  // Returns whether the job needs no further attention.
  Task<bool> correct(github::Job job);
  Task<bool> overflowed_on_guess(github::Job job, PoolPtr winner);
  Task<> move(github::Job job, Routing routing, Change change, k8s::ObjectKey from);
  std::optional<Pools::Held> still_guessed(const github::Job& job) const;

  Loop& loop_;
  const Pools& pools_;
  JobRouter& router_;
  LedgerWriter& ledger_;
  Reserver& reserver_;
  UnplacedJobs& unplaced_;
  std::map<github::JobId, github::Job> jobs_;  // run() is under way while this has any.
};

}  // namespace autoscaler::scaling::hra
