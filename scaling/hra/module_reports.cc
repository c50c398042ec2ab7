// HRAs as the status page and `doctor` see them.

#include "scaling/hra/autoscaler/autoscaler.h"
#include "scaling/hra/module.h"
#include "scaling/hra/rules/replicas.h"
#include "scaling/hra/rules/waiting.h"
#include "scaling/hra/webhook/webhook.h"

namespace autoscaler::scaling::hra {
namespace {

// With no runner, none is busy.
bool is_stuck_at_zero(const PoolState& state) {
  const Hra& hra = *state.hra;
  if (hra.job_trigger || hra.metrics.empty() || hra.min_replicas != 0 || !hra.schedules.empty() ||
      !state.pool || hra.max_replicas <= 0) {
    return false;
  }
  const auto metrics = read_metrics(hra.metrics, state.pool->scope);
  return metrics && metrics->busy && !metrics->queue;
}

// Busy runners alone do not show that any job waits.
std::optional<Trouble> cap_on_polled_jobs(const Hra& hra, const PullDemand& polled) {
  const JobCensus jobs = polled.jobs.value_or(JobCensus());
  const int wanted = jobs.queued + jobs.in_progress;
  if (jobs.queued == 0 || !hra.max_replicas) {
    return std::nullopt;
  }
  if (auto rationed =
          budget_trouble(stored_ceiling(hra.annotations), std::min(wanted, *hra.max_replicas))) {
    return rationed;
  }
  return wanted > *hra.max_replicas
             ? std::optional(Trouble{Cause::full, backlog_cause({hra.max_replicas})})
             : std::nullopt;
}

void add_waiting_jobs(PoolReport& report, const Ledger& ledger, Timestamp now) {
  std::vector<const Ledger::Entry*> line = line_of(ledger, now);
  std::erase_if(line, [](const Ledger::Entry* entry) { return !entry->job; });
  const auto end =
      line.begin() +
      std::ssize(std::span(line).first(std::min(line.size(), PoolReport::max_waiting_jobs)));
  std::ranges::partial_sort(line, end, {}, [](const Ledger::Entry* entry) {
    return std::pair(entry->job->queued_at, entry->job->id);
  });
  for (const Ledger::Entry* entry : std::span(line.begin(), end)) {
    report.waiting_jobs.push_back({entry->reservation.name, entry->job->queued_at});
    report.longest_wait = std::max(report.longest_wait, now - entry->job->queued_at);
  }
}

}  // namespace

std::vector<PoolReport> HraModule::pools() const {
  std::vector<PoolReport> reports;
  if (pools_.ready().is_set()) {
    reports.reserve(pools_.all().size());
    for (const auto& [key, state] : pools_.all()) {
      reports.push_back(report_on(state));
    }
  }
  return reports;
}

std::vector<UnmatchedJob> HraModule::unmatched_jobs() const {
  constexpr std::size_t max_shown = 50;
  auto all = webhook_ ? webhook_->unplaced.self_hosted() : std::vector<const UnplacedJob*>();
  std::ranges::sort(
      all, {}, [](const UnplacedJob* each) { return std::pair(each->queued_at, each->job.id); });
  std::vector<UnmatchedJob> jobs;
  for (const UnplacedJob* each : std::span(all).first(std::min(all.size(), max_shown))) {
    const Decision decision{.reason = "no pool can take it",
                            .refusals = nearest_refusals(each->job, pools_.index(), {})};
    const bool is_explained =
        !decision.refusals.empty() && !decision.refusals.front().reason.empty();
    jobs.push_back(
        {each->job, each->queued_at, is_explained ? decision.summary() : decision.reason});
  }
  return jobs;
}

std::vector<std::string> HraModule::notices() const {
  if (!autoscaler_) {
    return {
        "This process only keeps reservations. Another, such as ARC's manager, must turn them into "
        "replicas."};
  }
  if (const std::string_view obstacle = autoscaler_->gate.rival_obstacle(); !obstacle.empty()) {
    return {fmt::format("This process sets no replicas: {}", obstacle)};
  }
  return {};
}

std::vector<std::string> HraModule::faults_of(const PoolState& state) const {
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
  // Another process may make them, so only its silence is proof.
  constexpr Duration patience = 30s;
  if (!settings_.runs(arc::runners_controller) && !settings_.dry_run && state.target &&
      state.target->pods_were_ours && state.unheeded_since &&
      manager_.loop().now() > *state.unheeded_since + patience) {
    faults.push_back(fmt::format("{}; {}", arc::no_pod_maker, arc::no_pod_maker_fix));
  }
  // A poll's failure would say the same.
  if (const auto account = manager_.accounts().find(state.hra->credentials);
      !account && (state.hra->metrics.empty() || !sets_replicas_now())) {
    add("", account.error().message);
  }
  return faults;
}

std::vector<std::string> HraModule::limits_of(const PoolState& state,
                                              const PoolReport& report) const {
  std::vector<std::string> limits;
  if (state.drives_target && state.pool && !state.pool->scope_forbidden && state.hra->job_trigger &&
      !state.pool->closed_because.empty()) {
    limits.push_back(state.pool->closed_because + ", so it takes no new jobs");
  }
  if (state.hra->is_stalled()) {
    limits.emplace_back(stalled_note);
  }
  if (report.jobs.backlog > 0) {
    limits.push_back(backlog_cause(state.policy(settings_.max_job_duration)));
  }
  if (const int placed = report.jobs.running + report.jobs.waiting;
      report.jobs.waiting > 0 && report.replicas && *report.replicas < placed &&
      (autoscaler_ || !settings_.dry_run)) {
    limits.push_back(fmt::format("its target has {} replicas for {} jobs with a place",
                                 *report.replicas, placed));
  }
  return limits;
}

// A replica that does not lead works it out from what is stored.
std::string HraModule::reason_for(const PoolState& state) const {
  const Hra& hra = *state.hra;
  if (sets_replicas_now()) {
    return autoscaler_->replicas.reason(hra.key);
  }
  const auto target = cluster_.target_of(hra);
  if (!state.drives_target || !target) {
    return "";
  }
  const Timestamp now = manager_.loop().timestamp();
  const int pull = hra.metrics.empty() ? 0 : implied_pull_demand(hra, *target, state.zone, now);
  return plan_replicas(hra, hra.status, *target, settings_.default_scale_down_delay, now,
                       {state.zone, {pull, "as last polled"}, state.spares})
      .reason;
}

PoolReport HraModule::report_on(const PoolState& state) const {
  const Hra& hra = *state.hra;
  const Timestamp now = manager_.loop().timestamp();
  PoolReport report{
      .id = id_of(hra.key),
      .resource = hra_resource,
      .uid = hra.uid,
      .owner_of_pods = pools_.owner_of(hra.target) == &state ? hra.target : id_of(hra.key),
      .stored_verdict = std::string(hra.annotation(verdict_annotation).value_or("")),
      .is_in_charge = true,
      .target = hra.target.str(),
      .takes_deliveries = hra.job_trigger.has_value(),
      .polls_github = !hra.metrics.empty() && settings_.runs(arc::autoscaler_controller),
      .minimum = hra.minimum_at(state.zone, now),
      .maximum = hra.max_replicas,
      .jobs = count_jobs(state.ledger, now),
      .reason = reason_for(state),
      .faults = faults_of(state)};
  if (const PoolPtr& pool = state.pool) {
    report.registration = {pool->scope, pool->group, pool->credentials, pool->scope_forbidden};
    report.labels = pool->labels;
  }
  add_waiting_jobs(report, state.ledger, now);
  if (report.jobs.backlog > 0) {
    const LedgerPolicy policy = state.policy(settings_.max_job_duration);
    report.cap = {policy.is_rationed() ? Cause::budget : Cause::full, backlog_cause(policy)};
  }
  if (sets_replicas_now() && !report.cap) {
    report.cap = cap_on_polled_jobs(hra, autoscaler_->metrics.demand(hra));
  }
  if (is_stuck_at_zero(state)) {
    report.troubles.push_back({Cause::configuration,
                               "it can never leave zero runners: its minReplicas is 0, and "
                               "PercentageRunnersBusy asks for more only when some are busy",
                               "set minReplicas to 1, or add a workflowJob trigger or the metric "
                               "TotalNumberOfQueuedAndInProgressWorkflowRuns"});
  }
  if (const auto target = cluster_.target_of(hra)) {
    report.replicas = target->replicas;
    if (!state.drives_target && report.owner_of_pods == hra.target) {
      report.cap = budget_trouble(target->ceiling, target->replicas.value_or(1));
    }
    report.stored_replicas =
        cluster_.targets().store(hra.target.kind).find_stored(target->key)->replicas;
  }
  if (monitor_) {
    report.last_hour = monitor_->last_hour(hra.key);
  }
  report.limits = limits_of(state, report);
  return report;
}

}  // namespace autoscaler::scaling::hra
