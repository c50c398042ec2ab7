#include "github/actions/activity_cache.h"

#include <algorithm>
#include <array>
#include <set>

#include "github/actions/runners.h"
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

// An item shows twice when the pages shift during a listing.
template <typename Item, typename Key>
std::shared_ptr<const std::vector<Item>> distinct(std::vector<Item> items, Key Item::* key) {
  std::ranges::sort(items, {}, key);
  items.erase(std::ranges::unique(items, {}, key).begin(), items.end());
  return std::make_shared<const std::vector<Item>>(std::move(items));
}

}  // namespace

Task<ActivityCache::Answer<Runner>> ActivityCache::runners(Scope scope, MonoTime round) {
  forget_unused(round);
  co_return co_await share(&runners_[scope], round, [&] { return list_runners(scope); });
}

Task<ActivityCache::Answer<ActiveJob>> ActivityCache::jobs(Repository repository, MonoTime round) {
  forget_unused(round);
  co_return co_await share(&jobs_[repository], round, [&] { return list_jobs(repository); });
}

template <typename Item, typename List>
Task<ActivityCache::Answer<Item>> ActivityCache::share(Shared<Item>* shared, MonoTime round,
                                                       List list) {
  if (shared->answer && shared->asked >= round) {
    co_return *shared->answer;
  }
  shared->asked = std::max(shared->asked, round);
  shared->answer.reset();
  co_return co_await shared->flight.join(loop_, [&] { return keep(shared, list()); }).get();
}

template <typename Item>
Task<ActivityCache::Answer<Item>> ActivityCache::keep(Shared<Item>* shared,
                                                      Task<Answer<Item>> listing) {
  shared->answer = co_await std::move(listing);
  co_return *shared->answer;
}

Task<ActivityCache::Answer<Runner>> ActivityCache::list_runners(Scope scope) {
  Listing<Runner>& known = runners_.at(scope).listing;
  auto listing = co_await fetch_runners(&client_, scope, known);
  if (!listing) {
    co_return listing.error();
  }
  known = std::move(*listing);
  co_return distinct(known.items(), &Runner::name);
}

Task<ActivityCache::Answer<ActiveJob>> ActivityCache::list_jobs(Repository repository) {
  Jobs& known = jobs_.at(repository);
  const std::string runs_path = scope_path(repository) + "/actions/runs";
  std::set<RunId> runs;
  for (const std::string_view status : active_statuses) {
    const Url url = client_.url(runs_path, fmt::format("per_page=100&status={}", status));
    auto listing = co_await list_pages<RunId>(
        &client_, {repository.owner, url, Urgency::polling, "workflow_runs", read_run},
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
    const Url url = client_.url(fmt::format("{}/{}/jobs", runs_path, run.value()), "per_page=100");
    auto listing = co_await list_pages<ActiveJob>(
        &client_, {repository.owner, url, Urgency::polling, "jobs", read_active_job},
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

// Drops what nobody has asked for in the last round. One without an answer is being waited for.
void ActivityCache::forget_unused(MonoTime round) {
  if (round <= round_) {
    return;
  }
  const auto is_unused = [last = std::exchange(round_, round)](const auto& item) {
    return item.second.answer && item.second.asked < last;
  };
  std::erase_if(runners_, is_unused);
  std::erase_if(jobs_, is_unused);
}

}  // namespace autoscaler::github
