#include "scaling/hra/autoscaler/job_poll.h"

namespace autoscaler::scaling::hra {
namespace {

constexpr std::size_t max_faults = 5;

void add(JobCensus& census, const Pool& pool, const github::ActiveJobs& active) {
  using Status = github::ActiveJob::Status;
  census.queued += count_jobs_for(pool, active.jobs, Status::queued);
  census.in_progress += count_jobs_for(pool, active.jobs, Status::in_progress);
  census.not_yet_queued += count_jobs_for(pool, active.jobs, Status::not_yet_queued);
}

}  // namespace

Task<Result<PullDemand>> poll_jobs(AccountPtr account, PoolPtr pool, QueueMetric metric,
                                   MonoTime round) {
  PullDemand demand;
  JobCensus census;
  std::size_t failures = 0;
  for (const github::Repository& repository : metric.repositories) {
    const auto listed = co_await account->jobs.get(repository, round);
    if (!listed && ++failures == metric.repositories.size()) {
      co_return Error{listed.error().message};
    }
    // A repository that is gone has no jobs. After any other failure, it has those that it had.
    if (listed || !listed.error().out_of_reach()) {
      const auto active = listed ? *listed : account->jobs.last_good(repository);
      demand.has_gaps = demand.has_gaps || !active || active->has_gaps;
      if (active) {
        add(census, *pool, *active);
      }
    }
    if (const std::string& fault = listed ? (*listed)->fault : listed.error().message;
        !fault.empty() && demand.faults.size() < max_faults) {
      demand.faults.push_back(fmt::format("{} of {} cannot be read, and the rest still count: {}",
                                          listed ? "some jobs" : "the jobs", repository.full_name(),
                                          fault));
    }
  }
  demand.replicas = census.queued + census.in_progress;
  demand.reason = fmt::format("{} jobs are queued or in progress", demand.replicas);
  demand.jobs = census;
  co_return demand;
}

}  // namespace autoscaler::scaling::hra
