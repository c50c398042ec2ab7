#include "github/actions/job_cache.h"

#include <algorithm>
#include <array>

#include "github/webhooks/workflow_job.h"

namespace autoscaler::github {
namespace {

using Run = JobPages::Run;
using Reading = JobPages::Reading;
using Runs = std::map<RunId, Run, std::greater<>>;  // The newest first.

// A run in any of these may have a queued job. They are in the order in which a run passes through
// them, so one that moves on between two calls is still seen.
constexpr std::array<std::string_view, 4> active_statuses{"pending", "waiting", "queued",
                                                          "in_progress"};

// A repository may have hundreds of forgotten runs, which must not hold up its live ones.
constexpr int max_unlikely_reads = 20;
// GitHub does not promise that a run's updated_at follows its jobs.
constexpr Duration dormant_interval = 15min;
constexpr int max_failures = 5;

std::optional<Run> read_run(json::Value run) {
  const auto id = run["id"].integer();
  const auto status = run["status"].string();
  return id ? std::optional(Run{RunId(*id), status == "pending" || status == "waiting",
                                parse_timestamp(run["updated_at"].text())})
            : std::nullopt;
}

std::optional<JobPages::Job> read_active_job(json::Value job) {
  auto state = parse_job_state(job);
  if (!state || state->action == JobAction::completed) {
    return std::nullopt;
  }
  JobPages::Job active{{state->job.id, std::move(state->job.labels)},
                       parse_timestamp(job["created_at"].text())};
  if (state->action != JobAction::queued) {
    active.status = state->action == JobAction::in_progress ? ActiveJob::Status::in_progress
                                                            : ActiveJob::Status::not_yet_queued;
  }
  return active;
}

bool is_older_than(Duration age, std::optional<Timestamp> time, Timestamp now) {
  return time && now - *time >= age;
}

std::vector<ActiveJob> jobs_of(const Reading& reading, Timestamp now) {
  std::vector<ActiveJob> jobs;
  for (const JobPages::Job& job : reading.jobs.items()) {
    // A job that was approved after days is old too, but its run has just changed.
    if (job.status != ActiveJob::Status::queued ||
        !is_older_than(longest_queueing, job.created, now) ||
        !is_older_than(longest_queueing, reading.run.updated, now)) {
      jobs.push_back(static_cast<const ActiveJob&>(job));
    }
  }
  return jobs;
}

bool has_live_jobs(const Reading& reading, Timestamp now) {
  return std::ranges::any_of(jobs_of(reading, now), [](const ActiveJob& job) {
    return job.status != ActiveJob::Status::not_yet_queued;
  });
}

enum class Prospect : std::uint8_t { likely, unlikely, none };

// Whether reading a run's jobs might find one that needs a runner. `last` is null at first.
Prospect prospect_of(const Run& run, const Reading* last, const Loop& loop) {
  const Timestamp now = loop.timestamp();
  if ((!run.is_held && !is_older_than(longest_queueing, run.updated, now)) ||
      (last != nullptr && (last->run != run || has_live_jobs(*last, now)))) {
    return Prospect::likely;
  }
  return last != nullptr && last->is_dormant && loop.now() < last->at + dormant_interval
             ? Prospect::none
             : Prospect::unlikely;
}

// Those that are worth a call: the newest first, and then the longest unread. Those that have
// failed come last and take turns, since a listing ends after a few failures.
std::vector<Run> runs_to_read(const Runs& runs, const JobPages& known, const Loop& loop) {
  std::vector<Run> chosen;
  std::multimap<MonoTime, Run> unlikely;
  for (const auto& [id, run] : runs) {
    const auto found = known.readings.find(id);
    const Reading* last = found != known.readings.end() ? &found->second : nullptr;
    if (const Prospect prospect = prospect_of(run, last, loop); prospect == Prospect::likely) {
      chosen.push_back(run);
    } else if (prospect == Prospect::unlikely) {
      unlikely.emplace(last != nullptr ? last->at : MonoTime::min(), run);
    }
  }
  for (int taken = 0; const auto& [read_at, run] : unlikely) {
    if (taken++ < max_unlikely_reads) {
      chosen.push_back(run);
    }
  }
  std::multimap<MonoTime, Run> by_failure;
  for (const Run& run : chosen) {
    const auto failed = known.failed_at.find(run.id);
    by_failure.emplace(failed != known.failed_at.end() ? failed->second : MonoTime::min(), run);
  }
  std::ranges::transform(by_failure, chosen.begin(), [](const auto& item) { return item.second; });
  return chosen;
}

struct Lister {
  Task<ApiResult<Runs>> list_runs() const {
    Runs runs;
    for (const std::string_view status : active_statuses) {
      const Url url = client->url(runs_path(), fmt::format("per_page=100&status={}", status));
      auto listing = co_await list_pages<Run>(
          client, {repository.owner, url, urgency, "workflow_runs", read_run},
          known->runs_by_status[status]);
      if (!listing) {
        co_return listing.error();
      }
      for (const Run& run : listing->items()) {
        runs[run.id] = run;
      }
      known->runs_by_status[status] = std::move(*listing);
    }
    co_return runs;
  }

  Task<ApiResult<Ok>> read(Run run) const {
    const auto found = known->readings.find(run.id);
    const std::optional<Reading> last =
        found != known->readings.end() ? std::optional(found->second) : std::nullopt;
    ApiResult<Listing<JobPages::Job>> jobs = ApiError{.status = 502};
    // GitHub gives up on a full page of large jobs, but manages a smaller one.
    for (const int size : {100, 25}) {
      if (!jobs && jobs.error().status >= 502) {
        const Url url = client->url(fmt::format("{}/{}/jobs", runs_path(), run.id.value()),
                                    fmt::format("per_page={}", size));
        jobs = co_await list_pages<JobPages::Job>(
            client, {repository.owner, url, urgency, "jobs", read_active_job},
            last ? last->jobs : Listing<JobPages::Job>());
      }
    }
    if (!jobs && jobs.error().status != 404) {  // The run may have been deleted since.
      co_return jobs.error();
    }
    Reading reading{run, jobs ? std::move(*jobs) : Listing<JobPages::Job>(), loop->now()};
    // One reading may fall between a job and the next that needs it.
    const Timestamp now = loop->timestamp();
    reading.is_dormant =
        !has_live_jobs(reading, now) && (last ? last->run == run && !has_live_jobs(*last, now)
                                              : is_older_than(1h, run.updated, now));
    known->readings.insert_or_assign(run.id, std::move(reading));
    co_return Ok{};
  }

  std::string runs_path() const { return scope_path(repository) + "/actions/runs"; }

  Loop* loop;
  Client* client;
  Repository repository;
  Urgency urgency;
  JobPages* known;
};

Task<JobCache::Answer> list_jobs(Loop* loop, Client* client, Repository repository, Urgency urgency,
                                 JobPages* known) {
  const Lister lister{loop, client, std::move(repository), urgency, known};
  const auto runs = co_await lister.list_runs();
  if (!runs) {
    co_return runs.error();
  }
  const auto has_ended = [&](const auto& item) { return !runs->contains(item.first); };
  std::erase_if(known->readings, has_ended);
  std::erase_if(known->failed_at, has_ended);

  ActiveJobs active;
  int failures = 0;
  for (const Run& run : runs_to_read(*runs, *known, *loop)) {
    const auto read = co_await lister.read(run);
    if (read) {
      known->failed_at.erase(run.id);
      continue;
    }
    known->failed_at[run.id] = loop->now();
    active.fault = read.error().message;
    if (++failures == max_failures) {
      break;
    }
  }
  active.has_gaps = known->readings.size() < runs->size();
  for (const auto& [id, reading] : known->readings) {
    std::ranges::move(jobs_of(reading, loop->timestamp()), std::back_inserter(active.jobs));
  }
  active.jobs = distinct(std::move(active.jobs), &ActiveJob::id);
  co_return std::make_shared<const ActiveJobs>(std::move(active));
}

}  // namespace

JobCache::JobCache(Loop& loop, Client& client)
    : ListingCache(loop, std::bind_front(list_jobs, &loop, &client)) {}

}  // namespace autoscaler::github
