#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/async/task.h"
#include "github/webhooks/workflow_job.h"
#include "k8s/definition.h"
#include "k8s/namespace_set.h"
#include "k8s/permission.h"
#include "scaling/health/census.h"
#include "scaling/reports/checkup.h"
#include "scaling/reports/decision.h"
#include "scaling/reports/explanation.h"
#include "scaling/reports/handback.h"
#include "scaling/reports/metrics.h"
#include "scaling/reports/pool_report.h"
#include "scaling/reports/tag_search.h"

namespace autoscaler::scaling {

// Takes the jobs' events that webhooks bring.
class JobSink {
 public:
  virtual ~JobSink() = default;

  // Returns once the event is stored, or in good time to say that it is not.
  virtual Task<Decision> dispatch(github::DeliveryId delivery, github::JobEvent event) = 0;

  // A job that matches no pool may be queued at one replica, and start or finish at another.
  virtual bool has_started_elsewhere(github::JobId job) const = 0;
  virtual void forget_unmatched(github::JobId job) = 0;
};

// One kind of pool. Making one reads and writes nothing, so the subcommands use the service's own
// code. A module overrides what applies to its kind.
class Module {
 public:
  // What a pool's own record says of a job: neither its labels, nor whether it is public.
  struct HeldJob {
    github::Job job;
    std::optional<k8s::ObjectKey> credentials;
  };

  virtual ~Module() = default;

  // What the cluster must provide, under the present settings.
  virtual std::vector<k8s::Definition> definitions() const = 0;
  // It is asked for each namespace that is watched. `ns` is empty for all.
  virtual std::vector<k8s::Permission> permissions(const k8s::Namespace& ns) const = 0;

  // Makes its controllers. Only the service calls it, and before watch().
  virtual void start() = 0;

  // Begins to follow its objects, and returns once the first lists are in.
  virtual Task<> watch() { co_return; }

  // Why its pools are not known to be current, or "".
  virtual std::string problem() const { return ""; }

  // Whether every change that it has accepted has been written.
  virtual bool idle() const { return true; }

  // At the start of a shutdown: it begins nothing that must not be cut short.
  virtual void begin_shutdown() {}
  // At a shutdown, before the lead is given up: lets go of what it holds outside the cluster.
  virtual Task<> wind_down() { co_return; }
  // Null if it takes no deliveries.
  virtual JobSink* job_sink() { return nullptr; }

  // In the order of their names. It is empty until the first lists are in.
  virtual std::vector<PoolReport> pools() const { return {}; }

  // Adds the pods that it follows, if it follows them all now.
  virtual void count(Census& /*census*/) const {}
  // Otherwise, this lists them.
  // NOLINTNEXTLINE(performance-unnecessary-value-param): overrides are coroutines.
  virtual Task<> survey(k8s::NamespaceSet /*where*/, Census* /*census*/) { co_return; }

  // The oldest few.
  virtual std::vector<UnmatchedJob> unmatched_jobs() const { return {}; }

  // What bears on all its pools, for the status page.
  virtual std::vector<std::string> notices() const { return {}; }

  // Its metrics, beside those that every pool has.
  virtual void collect(Metrics& /*metrics*/) const {}

  // The rest are for the subcommands, once watch() has returned. They may block_on() the loop.

  virtual void examine(Checkup& /*checkup*/) {}
  virtual std::optional<HeldJob> find_job(github::JobId /*job*/) const { return std::nullopt; }
  virtual void explain(Explanation& /*explanation*/) {}
  virtual void search(TagSearch& /*search*/) {}
  virtual void hand_back(Handback& /*handback*/) {}

  // Frees what a pool holds for one job, or for all, and returns their names. A pool of another
  // module's holds none.
  virtual Result<std::vector<std::string>> release(const PoolId& /*pool*/,
                                                   std::optional<github::JobId> /*job*/) {
    return std::vector<std::string>();
  }
};

}  // namespace autoscaler::scaling
