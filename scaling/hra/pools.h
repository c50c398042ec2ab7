#pragma once

#include <functional>
#include <map>
#include <memory>
#include <set>
#include <vector>

#include "k8s/cache/namespaces.h"
#include "scaling/hra/cluster.h"
#include "scaling/hra/rules/job_index.h"
#include "scaling/hra/rules/routing/pool_index.h"
#include "scaling/reports/pool_report.h"
#include "scaling/rules/pool_id.h"
#include "scaling/settings.h"
#include "scaling/spares/spares.h"

namespace autoscaler::scaling::hra {

inline PoolId id_of(const k8s::ObjectKey& hra) {
  return {hra_resource.kind, hra};
}

// As Hra::annotation() takes it.
inline constexpr std::string_view verdict_annotation =
    std::string_view(health_annotation).substr(k8s::annotation_prefix.size());

inline constexpr std::string_view full_ledger_problem =
    "it holds as many reservations as Kubernetes can store, so new jobs are refused";

// An HRA with what follows from it and its target.
struct PoolState {
  LedgerPolicy policy(Duration max_job_duration) const {
    return {hra->max_replicas, duration, std::chrono::ceil<std::chrono::seconds>(max_job_duration),
            budget_share(*hra), stored_ceiling(hra->annotations).value_or(Ceiling()).budget};
  }

  // What the HRA says of a job that it holds: neither its labels, nor whether it is public.
  github::Job job_of(const Ledger::Entry& entry,
                     const std::optional<github::EnterpriseSlug>& default_enterprise) const;

  std::shared_ptr<const Hra> hra;
  Ledger ledger;
  PoolPtr pool;                          // Null when it is not in the index.
  std::shared_ptr<const Target> target;  // It stays for a moment after it has gone.
  bool drives_target = false;
  std::optional<int> replicas;             // The count that this process has settled on.
  std::optional<MonoTime> unheeded_since;  // While its target's status lags behind its count.
  std::chrono::seconds duration{};         // Its trigger's.
  TimeZone zone;
  Tuning tuning;
  int spares = 0;
  std::string ledger_problem;
  std::vector<std::string> reported_problems;
};

// Keeps the indexes in step with the cluster, and logs each HRA's problems once. Its arguments must
// outlive it.
class Pools final : public TargetDriver {
 public:
  Pools(Loop& loop, Cluster& cluster, const Settings& settings,
        const k8s::TerminatingNamespaces& terminating, Spares& spares);

  // Starts the cluster's watches, and returns once it is ready.
  Task<> watch();

  // Set once every HRA of the first lists is indexed. Until then, what is here is partial.
  const Latch& ready() const { return ready_; }

  // From then on, it is emitted for each pool that may need work, or is gone.
  Signal<k8s::ObjectKey> changed;

  // Emitted with a pool as it last was, when it can no longer serve the jobs that it holds: its HRA
  // or its target has gone, or its scope has changed.
  Signal<PoolState> abandons_jobs;

  // Null if there is no such HRA. The pointer does not last across a wait.
  const PoolState* find(const k8s::ObjectKey& key) const;

  // A job that is held, in the pool whose copy prevails.
  struct Held {
    const PoolState* state;
    const Ledger::Entry* entry;
    const JobRecord* record;
  };
  // The pointers do not last across a wait. The first believes any ledger, and the second only
  // those of pools that may serve the job.
  std::optional<Held> find_held(github::JobId job) const;
  std::optional<Held> find_held(const github::Job& job) const;
  std::optional<Held> held_in(const k8s::ObjectKey& pool, github::JobId job) const;
  // Whether it holds the job now, or remembers its end. A write's answer may be older.
  bool knows(const k8s::ObjectKey& pool, github::JobId job) const;
  // In the pools that may serve the job. The prevailing copy comes first.
  std::vector<JobCopy> copies(const github::Job& job) const;
  bool may_serve(const k8s::ObjectKey& pool, const github::Job& job) const;

  // The HRA that owns the target; null if none names it.
  const PoolState* owner_of(const TargetRef& target) const;

  std::optional<Load> load_on(const TargetRef& target) const override;
  bool drives(const TargetRef& target) const override;
  const k8s::Labels* labels_over(const TargetRef& target) const override;
  std::optional<RunningJob> job_on(const TargetRef& target,
                                   const github::RunnerName& runner) const override;
  bool has_finished(const k8s::Namespace& ns, github::JobId job) const override;

  // Tells the target its count, so that it need not believe whoever else writes one.
  void settle(const k8s::ObjectKey& pool, std::optional<int> replicas);

  // Whether a newer version keeps the pool's ledger. We can then record no more of a job than its
  // reservation, so a copy there would lose to any other.
  bool has_newer_ledger(const k8s::ObjectKey& pool) const;

  std::vector<k8s::ObjectKey> keys() const;
  const std::map<k8s::ObjectKey, PoolState>& all() const { return states_; }
  const PoolIndex& index() const { return index_; }
  const JobIndex& jobs() const { return jobs_; }

 private:
  void on_hra_change(const k8s::ObjectKey& key);
  void reassess_claimants(const TargetRef& target);
  void follow_target(PoolState& state);
  void set_pool(PoolState& state, std::optional<Pool> pool);
  void read_schedules(PoolState& state, std::vector<std::string>& problems) const;
  void follow_tuning(PoolState& state, std::vector<std::string>& problems);
  void notify(const k8s::ObjectKey& key) const;

  Loop& loop_;
  Cluster& cluster_;
  const Settings& settings_;
  const k8s::TerminatingNamespaces& terminating_;
  Spares& spares_;
  Latch ready_;
  std::map<k8s::ObjectKey, PoolState> states_;
  std::map<TargetRef, std::set<k8s::ObjectKey>> claimants_;  // The HRAs that name each target.
  std::map<k8s::ObjectKey, std::unique_ptr<Timer>> awaiting_target_;
  PoolIndex index_;
  JobIndex jobs_;
};

}  // namespace autoscaler::scaling::hra
