#include "runners/gitlab_runner/reports.h"

#include "scaling/health/diagnosis.h"

namespace autoscaler::runners::gitlab_runner {
namespace {

constexpr std::chrono::seconds usual_start = 30s;
constexpr std::size_t max_causes = 3;

}  // namespace

Status status_for(const Draft& draft, const std::vector<Problem>& problems, Timestamp now) {
  const Pool& pool = *draft.pool;
  Status status = pool.status;
  k8s::Condition ready{
      .type = "Ready", .is_true = true, .reason = "Reconciled", .generation = pool.generation};
  std::vector<std::string> errors;
  for (const Problem& problem : problems) {
    if (problem.bars_readiness()) {
      ready.reason = errors.empty() ? name_of(problem.reason) : ready.reason;
      errors.push_back(problem.message);
    }
  }
  ready.is_true = errors.empty();
  ready.message = printable(join(errors, "; "));
  status.ready = ready.is_true;
  status.error = ready.message;
  status.observed_generation = pool.generation;
  k8s::set_condition(status.conditions, ready, now);

  // The operator goes by these ids, so they must be those whose tokens the Secret has.
  const auto stored = draft.stored && draft.damage.empty() && pool.fault.empty()
                          ? decode_records(pool, draft.stored->data, now)
                          : Error();
  if (stored) {
    status.config_version = config_version_of(draft.stored->data);
    status.runners.clear();
    for (const auto& [entry, runner] : stored->runners) {
      status.runners[entry] = {runner.id, runner.hash, runner.expires};
    }
  }
  return status;
}

std::string manager_trouble(const Inventory& inventory, const Pool& pool, Timestamp now) {
  if (pool.deleting || pool.status.ready != true) {
    return "";
  }
  Timestamp since =
      pool.status.conditions.empty() ? pool.created : pool.status.conditions.front().since;
  std::string trouble = fmt::format("it has no manager; see `kubectl describe deployment {}`",
                                    pool.child().name.str());
  bool has_one = false;
  for (const ManagerPod& pod : inventory.managers_of(pool)) {
    has_one = has_one || (pod.is_running && !pod.deleting);
    if (!pod.is_running && !pod.deleting) {
      return now < pod.created + usual_start
                 ? ""
                 : fmt::format("its manager {} does not run: {}", pod.key.name.str(), pod.trouble);
    }
  }
  return has_one || now < since + usual_start ? "" : trouble;
}

void count_pods(const Inventory& inventory, scaling::Census& census) {
  census.kinds.insert({single_kind.resource.kind, multi_kind.resource.kind});
  for (const PoolPtr& pool : inventory.pools()) {
    scaling::PoolCensus& counted = census.pools[pool->id()];
    for (const JobPod& job : inventory.jobs_of(*pool)) {
      ++(job.is_running ? counted.runners.busy : counted.runners.starting);
      if (!job.is_running) {
        counted.add(scaling::cause_of_holdup(job.trouble), {job.key, job.trouble, job.created});
      }
    }
  }
}

scaling::PoolReport report_on(const Loop& loop, const Inventory& inventory, const Pool& pool,
                              const Note* note) {
  const std::vector<JobPod> jobs = inventory.jobs_of(pool);
  const int count = static_cast<int>(jobs.size());
  scaling::PoolReport report{
      .id = pool.id(),
      .resource = pool.kind->resource,
      .uid = pool.uid,
      .owner_of_pods = pool.id(),
      .stored_verdict = pool.verdict,
      .target = "Deployment " + pool.child().name.str(),
      .replicas = count,
      .stored_replicas = count,
      .maximum = pool.concurrent,
      .reason =
          fmt::format("{} job pods, of the {} that its concurrent allows", count, pool.concurrent)};
  std::map<std::string, k8s::ObjectKey> pod_by_cause;
  for (const JobPod& job : jobs) {
    ++(job.is_running ? report.jobs.running : report.jobs.waiting);
    if (!job.is_running) {
      report.longest_wait = std::max(report.longest_wait, loop.timestamp() - job.created);
      report.waiting_jobs.push_back({job.key.name.str(), job.created});
    }
    if (!job.trouble.empty() && pod_by_cause.size() < max_causes) {
      pod_by_cause.try_emplace(job.trouble, job.key);
    }
  }
  keep_oldest(report.waiting_jobs);
  for (const auto& [cause, pod] : pod_by_cause) {
    report.limits.push_back(fmt::format("{} has not started: {}", pod.str(), cause));
  }
  if (count >= pool.concurrent) {
    report.limits.push_back(fmt::format("it is at its concurrent of {}", pool.concurrent));
  }
  if (pool.deleting) {
    report.limits.emplace_back("it is being deleted");
  }
  if (note == nullptr) {
    // The leader's verdict has the same, one by one.
    if (pool.verdict.empty()) {
      report.faults = {pool.status.error, manager_trouble(inventory, pool, loop.timestamp())};
      std::erase(report.faults, "");
    }
    return report;
  }
  report.last_hour = note->history.peaks(loop.now());
  report.limits.insert(report.limits.end(), note->waits.begin(), note->waits.end());
  std::ranges::transform(note->problems, std::back_inserter(report.faults), &Problem::message);
  return report;
}

}  // namespace autoscaler::runners::gitlab_runner
