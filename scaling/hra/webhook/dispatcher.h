#pragma once

#include "github/webhooks/workflow_job.h"
#include "scaling/hra/rules/unplaced.h"
#include "scaling/hra/webhook/guess_corrector.h"
#include "scaling/hra/webhook/runner_pods.h"
#include "scaling/module.h"
#include "scaling/reports/decision.h"
#include "scaling/settings.h"

namespace autoscaler::scaling::hra {

// Takes a job's event to the right ledger.
class Dispatcher final : public JobSink {
 public:
  // So that the reply is out within 8 s. GitHub gives up on a delivery after 10 s.
  static constexpr Duration deadline = 7900ms;

  // All of these must outlive it.
  struct Parts {
    const Cluster& cluster;
    const Pools& pools;
    JobRouter& router;
    JobFinder& finder;
    RunnerPods& pods;
    LedgerWriter& ledger;
    Reserver& reserver;
    GuessCorrector& guesses;
    UnplacedJobs& unplaced;
    const Settings& settings;
    Stats& stats;
  };

  Dispatcher(Loop& loop, Parts parts) : loop_(loop), parts_(parts) {}

  // Returns when the event is stored, or as unavailable at the deadline; work on it then goes on.
  Task<Decision> dispatch(github::DeliveryId delivery, github::JobEvent event) override;

  bool has_started_elsewhere(github::JobId job) const override {
    return parts_.unplaced.is_struck(job);
  }
  void forget_unmatched(github::JobId job) override { parts_.unplaced.remove(job); }

  // False only if it is certain that no pool knows the job, or could take it.
  bool concerns_us(const github::JobEvent& event) const;

  // Payloads from some servers name none.
  void fill_in_enterprise(github::Job& job) const;

  // Emitted once an event has changed a pool, or has found it changed already.
  Signal<github::JobEvent, Decision> handled;

  bool idle() const { return in_hand_ == 0; }

 private:
  // Nothing means that the world changed under the attempt, and that it should be made again.
  using Attempt = std::optional<Decision>;

  Decision unmatched(const github::Job& job, std::optional<Timestamp> queued_at, Routing routing);
  Task<> work_on(github::DeliveryId delivery, github::JobEvent event, Future<Decision> decided);
  Task<Attempt> on_queued(github::Job job, std::optional<Timestamp> queued_at);
  Task<Attempt> on_in_progress(github::Job job, github::RunnerName runner);
  Task<Attempt> on_completed(github::Job job, std::string reason);
  Task<Attempt> start_in(k8s::ObjectKey pool, github::Job job, github::RunnerName runner,
                         std::string reason);
  Task<Attempt> store(k8s::ObjectKey pool, Change change, std::string reason);

  std::optional<k8s::ObjectKey> home_of(const github::Job& job) const;
  std::vector<PoolPtr> candidates_for(const github::Job& job) const;
  Task<Attempt> if_following(Decision decision);
  std::optional<Decision> refusal_by(const k8s::ObjectKey& pool) const;
  std::string obstacle_to(github::JobId job) const;
  Decision overdue(const github::Job& job) const;

  Loop& loop_;
  Parts parts_;
  std::size_t in_hand_ = 0;
};

}  // namespace autoscaler::scaling::hra
