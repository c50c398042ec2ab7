#pragma once

#include <memory>

#include "github/visibility_cache.h"
#include "github/workflow_job.h"
#include "scaling/decision.h"
#include "scaling/ledger_writer.h"
#include "scaling/settings.h"

namespace autoscaler::scaling {

// Takes a job's event to the right ledger. Its arguments must outlive it.
class Dispatcher {
 public:
  // GitHub gives up on a delivery after 10 s.
  static constexpr Duration deadline = 8s;

  // `visibility` is null without GitHub credentials.
  Dispatcher(Loop& loop, Cluster& cluster, Pools& pools, LedgerWriter& ledger,
             github::VisibilityCache* visibility, const Settings& settings, Stats& stats);

  // Returns when the event is stored, or as unavailable at the deadline; work on it then goes on.
  Task<Decision> dispatch(github::DeliveryId delivery, github::JobEvent event);

  bool idle() const { return in_hand_ == 0; }

 private:
  struct Routing {
    Route route;
    std::shared_ptr<const github::RunnerGroups> groups;
    bool guessed = false;
  };

  Task<> work_on(github::DeliveryId delivery, github::JobEvent event, Future<Decision> decided);
  // These return nothing when the world changed under them, and they should be tried again.
  Task<std::optional<Decision>> on_queued(github::Job job);
  Task<std::optional<Decision>> on_completed(github::Job job);
  Task<Routing> find_route(github::Job job);
  std::optional<k8s::ObjectKey> home_of(github::JobId job) const;
  Decision overdue(const github::Job& job) const;

  Loop& loop_;
  Cluster& cluster_;
  Pools& pools_;
  LedgerWriter& ledger_;
  github::VisibilityCache* visibility_;
  const Settings& settings_;
  Stats& stats_;
  std::size_t in_hand_ = 0;
};

}  // namespace autoscaler::scaling
