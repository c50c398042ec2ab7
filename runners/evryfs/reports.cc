#include "runners/evryfs/reports.h"

namespace autoscaler::runners::evryfs {
namespace {

// A dry run marks no pod, and a follower reads no list.
bool is_busy(const Readers& readers, const Pool& pool, const Pod& pod) {
  const auto sighting =
      pool.registration ? readers.lists.sight(*pool.registration, pod.runner_name) : std::nullopt;
  return (pod.marks.busy_since && !pod.marks.job_ended) ||
         (sighting && sighting->runner && sighting->runner->busy);
}

}  // namespace

std::string refusal_of(const Pool& pool, const scaling::Tenancy& tenancy) {
  return pool.fault.empty() && pool.registration
             ? tenancy.refusal(pool.key.ns, pool.registration->scope, pool.runner.group)
             : pool.fault;
}

std::vector<std::string> troubles_of(const Inventory& inventory, const Pool& pool) {
  constexpr std::size_t max_causes = 3;
  std::set<std::string> causes;
  std::vector<std::string> troubles;
  for (const PodPtr& pod : inventory.pods_of(pool)) {
    if (!pod->started && !pod->stopped && !pod->trouble.empty() && causes.size() < max_causes &&
        causes.insert(pod->trouble).second) {
      troubles.push_back(fmt::format("{} has not started: {}", pod->key.name.str(), pod->trouble));
    }
  }
  return troubles;
}

scaling::PoolReport report_on(const Readers& readers, const Pool& pool, const Note* note) {
  scaling::Manager& manager = readers.manager;
  int live = 0;
  int busy = 0;
  for (const PodPtr& pod : readers.inventory.pods_of(pool)) {
    live += pod->stopped ? 0 : 1;
    busy += !pod->stopped && is_busy(readers, pool, *pod) ? 1 : 0;
  }
  const auto load = manager.targets().load_on(pool_id(pool.key));
  const Count count = note != nullptr && note->count ? *note->count : count_for(pool, load, busy);
  scaling::PoolReport report{
      .id = pool_id(pool.key),
      .resource = pool_resource,
      .uid = pool.uid,
      .owner_of_pods = pool_id(pool.key),
      .stored_verdict = pool.verdict,
      .target = "runners of " +
                (pool.registration ? scaling::format_scope(pool.registration->scope) : "no scope"),
      .labels = {pool.runner.labels.begin(), pool.runner.labels.end()},
      .replicas = count.runners,
      .stored_replicas = manager.settings().dry_run ? live : count.runners,
      .minimum = pool.min_runners,
      .maximum = pool.max_runners,
      .jobs = {.running = load ? 0 : busy},  // Its HRA counts them.
      .reason = count.reason,
      .limits = troubles_of(readers.inventory, pool)};
  if (note != nullptr) {
    report.last_hour = note->history.peaks(manager.loop().now());
  }
  if (note != nullptr && note->token_problem.starts_with(no_token_prefix)) {
    report.troubles.push_back({scaling::Cause::github, note->token_problem});
  }
  const auto error =
      std::ranges::find(pool.status.conditions, "ReconcileError", &k8s::Condition::type);
  // In a dry run, the status is the operator's, and may be long out of date.
  if (error != pool.status.conditions.end() && error->is_true && !manager.settings().dry_run) {
    report.faults.push_back(error->message);
  } else {
    report.faults = pool.problems;
    report.faults.insert(report.faults.end(),
                         {refusal_of(pool, manager.settings().tenancy),
                          pool.registration ? readers.lists.problem(*pool.registration) : ""});
    std::erase(report.faults, "");
  }
  report.cap = load ? std::nullopt : scaling::budget_trouble(pool.ceiling, count.wanted);
  if (count.is_capped) {
    report.limits.push_back(fmt::format("it is at its maxRunners of {}", pool.max_runners));
  }
  if (pool.deleting) {
    report.limits.emplace_back("it is being deleted");
  }
  return report;
}

}  // namespace autoscaler::runners::evryfs
