#include "github/actions/jobs.h"

namespace autoscaler::github {
namespace {

Task<ApiResult<json::Document>> fetch(Client* client, const Repository& repository,
                                      const std::string& path, Urgency urgency) {
  return fetch_json(client, repository.owner,
                    {.url = client->url(scope_path(repository) + path), .urgency = urgency});
}

}  // namespace

Task<ApiResult<JobEvent>> fetch_job(Client* client, Job job, Urgency urgency) {
  const auto reply = co_await fetch(client, job.repository,
                                    fmt::format("/actions/jobs/{}", job.id.value()), urgency);
  if (!reply) {
    co_return reply.error();
  }
  auto event = parse_job_state(reply->root());
  if (!event || event->job.id != job.id) {
    co_return ApiError{.message = "GitHub's reply is not the job that was asked for"};
  }
  // No event tells when such a job joins the queue.
  if (event->action_name == "pending" || event->action_name == "requested") {
    event->action = JobAction::queued;
  }
  job.labels = std::move(event->job.labels);
  event->job = std::move(job);
  co_return std::move(*event);
}

Task<ApiResult<bool>> fetch_is_public(Client* client, Repository repository) {
  const auto reply = co_await fetch(client, repository, "", Urgency::renewal);
  if (!reply) {
    co_return reply.error();
  }
  co_return reply->root()["private"].boolean() == false;
}

Task<ApiResult<Job>> with_visibility(Client* client, Job job) {
  const auto is_public = co_await fetch_is_public(client, job.repository);
  if (!is_public && !is_public.error().out_of_reach()) {
    co_return is_public.error();
  }
  job.is_public = is_public && *is_public;
  co_return job;
}

}  // namespace autoscaler::github
