#pragma once

#include <map>
#include <memory>
#include <vector>

#include "k8s/cache/namespaces.h"
#include "k8s/leadership/gate.h"
#include "scaling/accounts.h"
#include "scaling/budgets/budgets.h"
#include "scaling/module.h"
#include "scaling/reports/journal.h"
#include "scaling/reports/write_counts.h"
#include "scaling/rules/runner_claim.h"
#include "scaling/settings.h"
#include "scaling/spares/spares.h"
#include "scaling/targets.h"

namespace autoscaler::scaling {

// How long one job has waited, or has run.
struct JobTime {
  PoolId pool;
  JobState state = JobState::placed;
  Duration taken{};
  std::string repository;  // As OWNER/NAME.
};

// The modules of one process, and what they share. The clients must outlive it.
class Manager {
 public:
  // `github` is null without credentials. `github_transport` is for pools that bring their own;
  // without it, no Secret is read.
  Manager(Loop& loop, k8s::Client& kubernetes, github::Client* github,
          http::Transport* github_transport, Settings settings);
  Manager(const Manager&) = delete;
  Manager& operator=(const Manager&) = delete;
  ~Manager() = default;

  // Add them all before watch() or start().
  void add(std::unique_ptr<Module> module) { modules_.push_back(std::move(module)); }
  const std::vector<std::unique_ptr<Module>>& modules() const { return modules_; }

  // For when their files have changed. `github` is as for the constructor.
  void reconfigure_github(github::Client* github, github::Site site);

  // Follows the modules' objects, and writes nothing.
  void watch();

  // The same, with the election and the controllers.
  void start();

  // Set once every module has its first lists.
  const Latch& ready() const { return ready_; }

  // Fails, with the cause, until then.
  Result<> readiness() const;

  // These gather what the modules give.
  bool idle() const;
  JobSink* job_sink();
  std::vector<PoolReport> pools() const;
  std::vector<UnmatchedJob> unmatched_jobs() const;
  std::vector<k8s::Definition> definitions() const;
  std::vector<k8s::Permission> permissions() const;

  Loop& loop() const { return loop_; }
  const Settings& settings() const { return settings_; }
  k8s::Client& kubernetes() const { return kubernetes_; }
  github::Client* github() const { return github_; }
  http::Transport* github_transport() const { return github_transport_; }
  Accounts& accounts() { return accounts_; }
  Spares& spares() { return spares_; }
  Targets& targets() { return targets_; }
  k8s::TerminatingNamespaces& terminating() { return terminating_; }
  Journal& journal() { return journal_; }
  WriteCounts& writes() { return writes_; }
  k8s::Leadership& leadership() { return leadership_; }

  // Where the replicas tell each other of their deliveries, if there are several that take any.
  std::optional<k8s::ObjectKey> notes_lease() const;

  // It is open while this replica leads.
  k8s::Gate& leader_gate() { return leader_gate_; }

  // The next two begin work when they are first asked for, so they are for Module::start().

  // It is closed while `rival` runs, too. Modules that name one Lease share a gate.
  k8s::Gate& gate_against(std::optional<k8s::Rival> rival);

  Budgets& budgets();
  void collect_budgets(Metrics& metrics) const;

  // Whether it holds the Lease of any gate.
  bool rival_is_running(std::string_view rival) const;

  // Modules emit these, for the metrics of how long jobs wait and run.
  Signal<JobTime> job_timed;
  Signal<PoolId> pool_deleted;
  // Each kind of pool contests a claim to one of its own runners.
  Signal<RunnerClaim*> runner_claimed;

 private:
  struct RivalGate {
    RivalGate(Loop& loop, k8s::Client& client, k8s::Leadership& leadership, k8s::Rival rival)
        : lease(loop, client, std::move(rival), leadership.lease()),
          gate(loop, leadership, &lease) {}

    k8s::RivalLease lease;
    k8s::Gate gate;
  };

  Task<> await_first_lists(std::vector<TaskHandle> watches);
  Task<> start_when_ready(k8s::RivalLease* lease);

  Loop& loop_;
  k8s::Client& kubernetes_;
  github::Client* github_;
  http::Transport* github_transport_;
  Settings settings_;
  Latch ready_;
  Journal journal_;
  WriteCounts writes_;
  Accounts accounts_;
  Targets targets_;
  k8s::TerminatingNamespaces terminating_;
  k8s::Leadership leadership_;
  k8s::Gate leader_gate_;
  Spares spares_;
  std::map<k8s::ObjectKey, RivalGate> rival_gates_;
  std::optional<Budgets> budgets_;
  std::vector<std::unique_ptr<Module>> modules_;
};

}  // namespace autoscaler::scaling
