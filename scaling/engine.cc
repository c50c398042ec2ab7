#include "scaling/engine.h"

#include "scaling/hra/autoscaler/replica_controller.h"
#include "scaling/hra/event_recorder.h"
#include "scaling/hra/webhook/delivery_recovery.h"
#include "scaling/hra/webhook/job_checker.h"
#include "scaling/hra/webhook/runner_follower.h"
#include "scaling/rules/schedule.h"

namespace autoscaler::scaling {

// Everything that keeps the ledgers.
struct Engine::WebhookController {
  WebhookController(Loop& loop, k8s::Client& kubernetes, github::Client* github, Engine& engine)
      : router(loop, engine.pools_, engine.accounts_, engine.settings_.group_cache_ttl),
        pods(loop, kubernetes, engine.pools_, engine.settings_.watch_namespace),
        ledger(loop, engine.cluster_, engine.pools_, engine.settings_.max_job_duration,
               engine.stats_),
        reserver(engine.pools_, router, ledger, engine.stats_),
        guesses(loop, engine.pools_, router, ledger, reserver),
        follower(loop, engine.cluster_, engine.pools_, pods, ledger, engine.settings_),
        parts{engine.cluster_, engine.pools_, router,           pods,         ledger,
              reserver,        guesses,       engine.settings_, engine.stats_},
        dispatcher(loop, parts) {
    if (engine.settings_.recovery_interval == Duration::zero()) {
      return;
    }
    checker.emplace(loop, engine.accounts_, engine.authority_, dispatcher, parts);
    if (github != nullptr && !engine.settings_.hooks.empty()) {
      recovery.emplace(loop, *github, engine.authority_, engine.pools_, dispatcher,
                       engine.settings_, engine.stats_);
    }
  }

  JobRouter router;
  RunnerPods pods;
  LedgerWriter ledger;
  Reserver reserver;
  GuessCorrector guesses;
  RunnerFollower follower;
  Dispatcher::Parts parts;
  Dispatcher dispatcher;
  std::optional<JobChecker> checker;
  std::optional<DeliveryRecovery> recovery;
};

// Everything that turns ledgers, schedules and metrics into replicas.
struct Engine::Autoscaler {
  Autoscaler(Loop& loop, k8s::Client& kubernetes, Engine& engine)
      : metrics(loop, kubernetes, engine.cluster_, engine.pools_, engine.accounts_,
                engine.authority_, engine.settings_.sync_period, engine.stats_),
        budgets(loop, kubernetes, engine.cluster_, engine.pools_, engine.authority_, engine.stats_),
        statuses(loop, engine.cluster_, engine.authority_,
                 engine.webhook_ ? &engine.webhook_->ledger : nullptr, engine.stats_),
        places(loop, engine.cluster_, engine.authority_, engine.stats_),
        replicas(loop, {engine.cluster_, engine.pools_, engine.authority_, metrics, budgets,
                        statuses, places, engine.settings_, engine.stats_}) {}

  bool idle() const {
    return replicas.idle() && budgets.idle() && statuses.idle() && places.idle();
  }

  MetricPoller metrics;
  Budgets budgets;
  StatusWriter statuses;
  PlacesWriter places;
  ReplicaController replicas;
};

Engine::Engine(Loop& loop, k8s::Client& kubernetes, github::Client* github, Settings settings,
               http::Transport* github_transport)
    : loop_(loop),
      settings_(std::move(settings)),
      stats_{.journal = Journal(loop.clock())},
      cluster_(loop, kubernetes, settings_.watch_namespace,
               settings_.dry_run && settings_.keeps_ledger ? Cluster::UnnamedJobs::hidden
                                                           : Cluster::UnnamedJobs::seen),
      pools_(loop, cluster_, settings_),
      authority_(loop, kubernetes, settings_, pools_.ready()),
      // On its own, the webhook controller reads no Secret, like the server of ARC's that it
      // replaces.
      accounts_(loop, kubernetes, pools_, github,
                settings_.sets_replicas || settings_.makes_runners ? github_transport : nullptr,
                settings_),
      monitor_(loop, cluster_, pools_, authority_) {
  if (settings_.dry_run) {
    kubernetes.set_read_only();
  }
  if (settings_.keeps_ledger) {
    webhook_ = std::make_unique<WebhookController>(loop, kubernetes, github, *this);
  }
  if (settings_.sets_replicas) {
    autoscaler_ = std::make_unique<Autoscaler>(loop, kubernetes, *this);
  }
  if (settings_.emits_events && !settings_.dry_run) {
    events_ = std::make_unique<EventRecorder>(loop, kubernetes, cluster_, pools_, authority_,
                                              settings_.sets_replicas,
                                              std::bind_front(&Engine::faults_of, this));
    if (autoscaler_) {
      autoscaler_->replicas.observe(std::bind_front(&EventRecorder::on_scaled, events_.get()));
    }
  }
  cluster_.start();
}

Engine::~Engine() = default;

Dispatcher* Engine::dispatcher() {
  return webhook_ ? &webhook_->dispatcher : nullptr;
}

Result<> Engine::readiness() const {
  if (!pools_.ready().is_set()) {
    return Error{cluster_.problem()};
  }
  return Ok{};
}

bool Engine::idle() const {
  // Replicas may be owed, which wait for the first read of the budgets and of ARC's Lease.
  const bool starting = autoscaler_ && pools_.ready().is_set() &&
                        (!autoscaler_->budgets.has_listed() ||
                         (!authority_.arc_obstacle().empty() && !authority_.arc_is_running()));
  return !starting && (!webhook_ || (webhook_->dispatcher.idle() && webhook_->ledger.idle())) &&
         (!autoscaler_ || autoscaler_->idle());
}

std::size_t Engine::recovery_backlog() const {
  return webhook_ && webhook_->recovery ? webhook_->recovery->backlog() : 0;
}

Duration Engine::recovery_lag() const {
  return webhook_ && webhook_->recovery ? webhook_->recovery->lag() : Duration::zero();
}

Engine::Counts Engine::counts() const {
  return {.cache_hits = webhook_ ? webhook_->router.cache_hits() : 0,
          .cache_misses = webhook_ ? webhook_->router.cache_misses() : 0,
          .event_writes = events_ ? events_->writes() : 0,
          .reverts = events_ ? events_->reverts() : 0};
}

std::vector<PoolReport> Engine::report() const {
  std::vector<PoolReport> reports;
  if (pools_.ready().is_set()) {
    reports.reserve(pools_.all().size());
    for (const auto& [key, state] : pools_.all()) {
      reports.push_back(report_on(state));
    }
  }
  return reports;
}

std::vector<std::string> Engine::faults_of(const PoolState& state) const {
  const k8s::ObjectKey& key = state.hra->key;
  std::vector<std::string> faults = state.reported_problems;
  const auto add = [&](std::string_view what, const std::string& cause) {
    if (!cause.empty()) {
      faults.push_back(fmt::format("{}{}", what, cause));
    }
  };
  if (webhook_) {
    add("its reservations cannot be written: ", webhook_->ledger.problem(key));
  }
  if (autoscaler_) {
    add("its target cannot be written: ", autoscaler_->replicas.problem(key));
    std::ranges::move(autoscaler_->metrics.problems(key), std::back_inserter(faults));
  }
  // A poll's failure would say the same.
  if (const auto account = accounts_.find(state.hra->credentials);
      !account && (state.hra->metrics.empty() || !authority_.may_scale())) {
    add("", account.error().message);
  }
  return faults;
}

PoolReport Engine::report_on(const PoolState& state) const {
  const k8s::Hra& hra = *state.hra;
  const Timestamp now = to_timestamp(loop_.wall_now());
  PoolReport report{
      .state = &state,
      .minimum = schedule_at(hra, state.zone, now).minimum.value_or(hra.min_replicas.value_or(0)),
      .jobs = count_jobs(state.ledger, now),
      .faults = faults_of(state)};
  for (const Ledger::Entry& entry : state.ledger.entries) {
    if (entry.job && entry.job->state != JobState::running && entry.reservation.live_at(now)) {
      report.longest_wait = std::max(report.longest_wait, now - entry.job->queued_at);
    }
  }
  if (const auto target = cluster_.target_of(hra)) {
    report.replicas = target->replicas;
    report.stored_replicas = cluster_.targets(hra.target.kind).find_stored(target->key)->replicas;
  }
  if (autoscaler_) {
    report.pull = autoscaler_->metrics.demand(hra);
    report.reason = autoscaler_->replicas.reason(hra.key);
  }
  if (state.drives_target && state.pool && !state.pool->scope_forbidden && hra.job_trigger &&
      !state.pool->closed_because.empty()) {
    report.limits.push_back(state.pool->closed_because + ", so it takes no new jobs");
  }
  if (report.jobs.backlog > 0) {
    report.limits.push_back(backlog_cause(state.policy(settings_.max_job_duration)));
  }
  if (const int placed = report.jobs.running + report.jobs.waiting;
      report.jobs.waiting > 0 && report.replicas && *report.replicas < placed &&
      (autoscaler_ || !settings_.dry_run)) {
    report.limits.push_back(fmt::format("its target has {} replicas for {} jobs with a place",
                                        *report.replicas, placed));
  }
  return report;
}

}  // namespace autoscaler::scaling
