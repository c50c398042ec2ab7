#include "github/webhooks/workflow_job.h"

#include <algorithm>

#include "common/http/url.h"

namespace autoscaler::github {
namespace {

// GitHub gives a runner at most 100 labels, so a job with more could never run.
constexpr std::size_t max_labels = 100;
constexpr std::size_t max_label_bytes = 8192;  // Of all together.

Error bad_field(std::string_view path, json::Value value, std::string_view wanted) {
  return value.present() ? failure("{} must be {}", path, wanted) : failure("{} is missing", path);
}

Result<std::string> name_at(std::string_view path, json::Value value) {
  if (!is_valid_name(value.string().value_or(""))) {
    return bad_field(path, value, "a name of letters, digits, '-', '_' and '.'");
  }
  return value.text();
}

JobAction action_named(std::string_view name) {
  if (name == "queued") {
    return JobAction::queued;
  }
  if (name == "waiting") {
    return JobAction::waiting;
  }
  if (name == "in_progress") {
    return JobAction::in_progress;
  }
  return name == "completed" ? JobAction::completed : JobAction::other;
}

Result<> read_job(json::Value fields, JobEvent& event) {
  Job& job = event.job;
  if (!fields.is_object()) {
    return bad_field("workflow_job", fields, "an object");
  }
  job.id = JobId(fields["id"].integer().value_or(0));
  if (job.id.value() <= 0) {
    return bad_field("workflow_job.id", fields["id"], "a positive 64-bit integer");
  }
  const auto labels = fields["labels"].items();
  if (!fields["labels"].is_array() ||
      !std::ranges::all_of(labels, [](json::Value label) { return label.string().has_value(); })) {
    return bad_field("workflow_job.labels", fields["labels"], "an array of strings");
  }
  if (labels.size() > max_labels) {
    return failure("workflow_job.labels is past the limit of {} labels", max_labels);
  }
  std::size_t bytes = 0;
  for (const json::Value label : labels) {
    bytes += job.labels.emplace_back(label.text()).str().size();
  }
  if (bytes > max_label_bytes) {
    return failure("workflow_job.labels is past the limit of {} bytes", max_label_bytes);
  }
  const json::Value runner = fields["runner_name"];
  if (runner.present() && !runner.string()) {
    return bad_field("workflow_job.runner_name", runner, "a string or null");
  }
  if (runner.string().value_or("").size() > max_display_name) {
    return failure("workflow_job.runner_name is past the limit of {} bytes", max_display_name);
  }
  event.runner = RunnerName(runner.text());
  event.created = parse_timestamp(fields["created_at"].text());
  event.started = parse_timestamp(fields["started_at"].text());
  event.completed = parse_timestamp(fields["completed_at"].text());
  return Ok{};
}

Result<Repository> read_repository_name(json::Value repository) {
  if (const json::Value full_name = repository["full_name"]; full_name.present()) {
    const std::string text = full_name.text();
    const auto slash = text.find('/');
    if (slash == std::string::npos || !is_valid_name(text.substr(0, slash)) ||
        !is_valid_name(text.substr(slash + 1))) {
      return bad_field("repository.full_name", full_name, "OWNER/NAME");
    }
    return Repository{Owner(text.substr(0, slash)), RepositoryName(text.substr(slash + 1))};
  }
  const auto owner = name_at("repository.owner.login", repository["owner"]["login"]);
  const auto name = name_at("repository.name", repository["name"]);
  if (!owner || !name) {
    return owner ? name.error() : owner.error();
  }
  return Repository{Owner(*owner), RepositoryName(*name)};
}

Result<> read_repository(json::Value repository, Job& job) {
  if (!repository.is_object()) {
    return bad_field("repository", repository, "an object");
  }
  const auto name = read_repository_name(repository);
  if (!name) {
    return name.error();
  }
  job.repository = *name;

  const auto is_private = repository["private"].boolean();
  if (!is_private && repository["private"].present()) {
    return bad_field("repository.private", repository["private"], "true or false");
  }
  job.is_public = !is_private.value_or(true);

  // The owner decides this, since some payloads of organizations lack the "organization" object.
  const json::Value owner = repository["owner"];
  const auto login = name_at("repository.owner.login", owner["login"]);
  if (!login) {
    return login.error();
  }
  if (owner["type"].present() && !owner["type"].string()) {
    return bad_field("repository.owner.type", owner["type"], "a string");
  }
  if (owner["type"].string() != "User") {
    job.organization = Owner(*login);
  }
  return Ok{};
}

}  // namespace

Result<json::Document> parse_delivery_body(std::string_view content_type, std::string_view body) {
  constexpr std::size_t max_depth = 64;
  // curl calls every body a form unless it is told otherwise.
  if (!to_lower(content_type).starts_with("application/x-www-form-urlencoded") ||
      trim(body).starts_with('{')) {
    return json::Document::parse(body, max_depth);
  }
  const auto payload = form_field(body, "payload");
  if (!payload) {
    return Error{"the form has no payload field, or is badly escaped"};
  }
  return json::Document::parse(*payload, max_depth);
}

Result<JobEvent> parse_workflow_job(json::Value payload) {
  const auto action = payload["action"].string();
  if (!action) {
    return bad_field("action", payload["action"], "a string");
  }
  JobEvent event{.action = action_named(*action), .action_name = printable(*action, 80)};
  if (const auto read = read_job(payload["workflow_job"], event); !read) {
    return read.error();
  }
  if (const auto read = read_repository(payload["repository"], event.job); !read) {
    return read.error();
  }
  if (payload["enterprise"].present()) {
    const auto slug = name_at("enterprise.slug", payload["enterprise"]["slug"]);
    if (!slug) {
      return slug.error();
    }
    event.job.enterprise = EnterpriseSlug(*slug);
  }
  return event;
}

Result<JobEvent> parse_job_state(json::Value job) {
  const auto status = job["status"].string();
  if (!status) {
    return bad_field("status", job["status"], "a string");
  }
  JobEvent event{.action = action_named(*status), .action_name = printable(*status, 80)};
  if (const auto read = read_job(job, event); !read) {
    return read.error();
  }
  return event;
}

}  // namespace autoscaler::github
