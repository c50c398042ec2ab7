#pragma once

#include "scaling/hra/webhook/job_router.h"
#include "scaling/hra/webhook/ledger_writer.h"

namespace autoscaler::scaling::hra {

// Stores a queued job in its winner or, if that is full or stalled, in a pool that accepts
// overflow. Whether a pool is full is decided in its conditional write, so concurrent deliveries
// and other replicas cannot take the same room. Its arguments must outlive it.
class Reserver {
 public:
  struct Stored {
    Routing routing;  // Where the job went in the end.
    Effect effect;
  };

  Reserver(const Pools& pools, JobRouter& router, LedgerWriter& ledger, Stats& stats)
      : pools_(pools), router_(router), ledger_(ledger), stats_(stats) {}

  // `routing` has a winner, and `change` reserves the job. Returns nothing if that HRA was deleted,
  // or the job was stored elsewhere meanwhile.
  Task<std::optional<Stored>> reserve(github::Job job, Routing routing, Change change,
                                      github::Urgency urgency = github::Urgency::routing);

 private:
  Task<std::optional<Stored>> store(Routing routing, Change change);

  const Pools& pools_;
  JobRouter& router_;
  LedgerWriter& ledger_;
  Stats& stats_;
};

}  // namespace autoscaler::scaling::hra
