#include "github/actions/job_cache.h"

#include <algorithm>
#include <array>
#include <set>

#include "github/webhooks/workflow_job.h"

namespace autoscaler::github {
namespace {

// A run in any of these may have a queued job. They are in the order in which a run passes through
// them, so one that moves on between two calls is still seen.
constexpr std::array<std::string_view, 3> active_statuses{"waiting", "queued", "in_progress"};

std::optional<RunId> read_run(json::Value run) {
  const auto id = run["id"].integer();
  return id ? std::optional(RunId(*id)) : std::nullopt;
}

std::optional<ActiveJob> read_active_job(json::Value job) {
  auto state = parse_job_state(job);
  if (!state || state->action == JobAction::completed) {
    return std::nullopt;
  }
  ActiveJob active{state->job.id, std::move(state->job.labels)};
  if (state->action != JobAction::queued) {
    active.status = state->action == JobAction::in_progress ? ActiveJob::Status::in_progress
                                                            : ActiveJob::Status::not_yet_queued;
  }
  return active;
}

Task<JobCache::Answer> list_jobs(Client* client, Repository repository, JobPages* pages) {
  JobPages& known = *pages;
  const std::string runs_path = scope_path(repository) + "/actions/runs";
  std::set<RunId> runs;
  for (const std::string_view status : active_statuses) {
    const Url url = client->url(runs_path, fmt::format("per_page=100&status={}", status));
    auto listing = co_await list_pages<RunId>(
        client, {repository.owner, url, Urgency::polling, "workflow_runs", read_run},
        known.runs_by_status[status]);
    if (!listing) {
      co_return listing.error();
    }
    std::ranges::copy(listing->items(), std::inserter(runs, runs.end()));
    known.runs_by_status[status] = std::move(*listing);
  }

  std::erase_if(known.jobs_by_run, [&](const auto& item) { return !runs.contains(item.first); });
  std::vector<ActiveJob> jobs;
  for (const RunId run : runs) {
    const Url url = client->url(fmt::format("{}/{}/jobs", runs_path, run.value()), "per_page=100");
    auto listing = co_await list_pages<ActiveJob>(
        client, {repository.owner, url, Urgency::polling, "jobs", read_active_job},
        known.jobs_by_run[run]);
    if (listing) {
      std::ranges::move(listing->items(), std::back_inserter(jobs));
      known.jobs_by_run[run] = std::move(*listing);
    } else if (listing.error().status != 404) {  // The run may have been deleted since.
      co_return listing.error();
    }
  }
  co_return distinct(std::move(jobs), &ActiveJob::id);
}

}  // namespace

JobCache::JobCache(Loop& loop, Client& client)
    : ListingCache(loop, std::bind_front(list_jobs, &client)) {}

}  // namespace autoscaler::github
