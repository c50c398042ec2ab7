// HRAs as the status page and `doctor` see them.

#include "scaling/hra/autoscaler/autoscaler.h"
#include "scaling/hra/module.h"
#include "scaling/hra/rules/waiting.h"
#include "scaling/hra/webhook/webhook.h"

namespace autoscaler::scaling::hra {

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

std::vector<std::string> HraModule::notices() const {
  if (!autoscaler_) {
    return {
        "This process only keeps reservations. Another, such as ARC's manager, must turn them into "
        "replicas."};
  }
  if (const std::string_view obstacle = autoscaler_->gate.rival_obstacle(); !obstacle.empty()) {
    return {fmt::format("This process sets no replicas: {}", obstacle)};
  }
  if (!autoscaler_->gate.is_open()) {
    return {"This replica does not lead. The leader sets the replicas, and knows why."};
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

PoolReport HraModule::report_on(const PoolState& state) const {
  const Hra& hra = *state.hra;
  const Timestamp now = manager_.loop().timestamp();
  PoolReport report{
      .id = id_of(hra.key),
      .target = hra.target.str(),
      .takes_deliveries = hra.job_trigger.has_value(),
      .polls_github = !hra.metrics.empty() && settings_.runs(arc::autoscaler_controller),
      .minimum = hra.minimum_at(state.zone, now),
      .maximum = hra.max_replicas,
      .jobs = count_jobs(state.ledger, now),
      .faults = faults_of(state)};
  if (const PoolPtr& pool = state.pool) {
    report.registration = {pool->scope, pool->group, pool->credentials, pool->scope_forbidden};
  }
  for (const Ledger::Entry& entry : state.ledger.entries) {
    if (entry.job && entry.job->state != JobState::running && entry.reservation.live_at(now)) {
      report.longest_wait = std::max(report.longest_wait, now - entry.job->queued_at);
    }
  }
  if (const auto target = cluster_.target_of(hra)) {
    report.replicas = target->replicas;
    report.stored_replicas =
        cluster_.targets().store(hra.target.kind).find_stored(target->key)->replicas;
  }
  if (monitor_) {
    report.last_hour = monitor_->last_hour(hra.key);
  }
  if (autoscaler_) {
    report.reason = autoscaler_->replicas.reason(hra.key);
  }
  report.limits = limits_of(state, report);
  return report;
}

}  // namespace autoscaler::scaling::hra
