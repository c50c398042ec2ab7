// The stand-in's jobs, runs, runners and delivery logs.

#include <algorithm>

#include "common/formats/json.h"
#include "common/http/url.h"
#include "tests/support/fake_github.h"

namespace autoscaler::test {
namespace {

// Past 2^53, where a double would lose digits.
constexpr std::int64_t first_attempt_id = 3804004623172239366;

std::string job_json(const JobPayload& job) {
  json::Writer out;
  out.begin_object().key("id").integer(job.id).key("status").string(job.action).key("runner_name");
  job.runner.empty() ? out.null() : out.string(job.runner);
  out.key("labels").begin_array();
  for (const std::string& label : job.labels) {
    out.string(label);
  }
  return out.end_array().end_object().str();
}

std::string with_time(const std::string& object, std::string_view field,
                      std::optional<Timestamp> time) {
  return time ? json::merge(object, fmt::format(R"({{"{}":"{}"}})", field, format_timestamp(*time)))
              : object;
}

}  // namespace

std::string FakeGitHub::log_attempt(const JobPayload& payload, int status, Duration age,
                                    const std::string& delivery) {
  attempts_.push_back({payload, status, to_timestamp(now() - age),
                       delivery.empty() ? fmt::format("guid-{}", attempts_.size()) : delivery,
                       !delivery.empty()});
  return attempts_.back().delivery;
}

std::optional<http::Response> FakeGitHub::read_job_or_log(const Target& target) {
  const auto& path = target.segments;
  const auto deliveries = std::ranges::find(path, "deliveries");
  if (deliveries != path.end() && hooks.contains(join({path.begin(), deliveries}, "/"))) {
    if (deliveries + 1 == path.end()) {
      return list_attempts(target);
    }
    const auto index =
        static_cast<std::size_t>(parse_integer(path.back()).value_or(0) - first_attempt_id);
    if (index >= attempts_.size()) {
      return std::nullopt;
    }
    calls.replayed.push_back(attempts_[index].payload.id);
    return http::Response{.body =
                              R"({"request":{"payload":)" + attempts_[index].payload.json() + "}}"};
  }
  if (path == std::vector<std::string>{"orgs", "acme", "hooks"}) {
    return http::Response{
        .body =
            R"([{"id":6,"active":true,"events":["push"]},{"id":7,"active":true,"events":["workflow_job"]}])"};
  }
  const std::string repository = path[1] + '/' + path[2];
  if (path[0] == "repos" && path.size() == 3) {
    const bool is_public = std::ranges::any_of(jobs, [&](const auto& item) {
      return item.second.repository == repository && !item.second.is_private;
    });
    return http::Response{.body = fmt::format(R"({{"private":{}}})", !is_public)};
  }
  if (path[0] == "repos" && path.size() == 6 && path[3] == "actions" && path[4] == "jobs") {
    return read_job(repository, parse_integer(path[5]).value_or(0));
  }
  return std::nullopt;
}

http::Response FakeGitHub::read_job(const std::string& repository, std::int64_t id) {
  ++calls.jobs;
  const auto found = jobs.find(id);
  if (found == jobs.end() || found->second.repository != repository) {
    return error(404, "Not Found");
  }
  return {.body = job_json(found->second)};
}

std::optional<http::Response> FakeGitHub::list_activity(const Target& target) {
  const auto& path = target.segments;
  const auto actions = std::ranges::find(path, "actions");
  const std::string scope = join({path.begin(), actions}, "/");
  const std::string rest = join({actions, path.end()}, "/");
  std::vector<std::string> items;
  if (rest == "actions/runners") {
    ++calls.runner_pages;
    for (const Runner& runner : runners[scope]) {
      if (form_field(target.query, "name").value_or(runner.name) == runner.name) {
        items.push_back(fmt::format(R"({{"id":{},"name":"{}","status":"{}","busy":{}}})", runner.id,
                                    runner.name, runner.offline ? "offline" : "online",
                                    runner.busy));
      }
    }
    return page_of("runners", items, target);
  }
  for (const auto& [id, run] : runs) {
    if ("repos/" + run.repository != scope) {
      continue;
    }
    if (rest == fmt::format("actions/runs/{}/jobs", id)) {
      items.clear();
      calls.runs_read.push_back(id);
      for (const JobPayload& job : run.jobs) {
        items.push_back(with_time(job_json(job), "created_at", run.updated));
      }
      return page_of("jobs", items, target);
    }
    if (form_field(target.query, "status").value_or(run.status) == run.status) {
      items.insert(items.begin(),
                   with_time(fmt::format(R"({{"id":{},"status":"{}"}})", id, run.status),
                             "updated_at", run.updated));
    }
  }
  if (path[0] == "repos" && rest == "actions/runs") {
    ++calls.run_pages;
    return page_of("workflow_runs", items, target);
  }
  return std::nullopt;
}

http::Response FakeGitHub::generate_jit_config(const std::string& scope, const std::string& body) {
  const auto document = json::Document::parse(body);
  const json::Value fields = document ? document->root() : json::Value();
  JitRequest request{.scope = scope,
                     .name = fields["name"].text(),
                     .group = fields["runner_group_id"].integer().value_or(0),
                     .work_folder = fields["work_folder"].text()};
  std::ranges::transform(fields["labels"].items(), std::back_inserter(request.labels),
                         &json::Value::text);
  calls.jit_configs.push_back(request);
  if (request.name.empty() || request.group < 1 || request.labels.empty() ||
      request.labels.size() > 100) {
    return error(422, "Validation Failed");
  }
  if (request.group > 1 &&
      request.group > std::ssize(organizations.at(split(scope, '/').at(1)).groups)) {
    return error(404, "Not Found");
  }
  const auto issued = issue(request);
  if (!issued) {
    return error(409, "Already exists - A runner with the name *** already exists.");
  }
  return {.status = 201,
          .body = fmt::format(R"({{"runner":{{"id":{}}},"encoded_jit_config":"{}"}})", issued->id,
                              issued->config)};
}

http::Response FakeGitHub::list_attempts(const Target& target) {
  ++calls.log_pages;
  const auto number = [&](std::string_view name, std::size_t fallback) {
    const auto value = parse_integer(form_field(target.query, name).value_or(""));
    return value ? static_cast<std::size_t>(*value) : fallback;
  };
  const std::size_t size = std::min(number("per_page", 30), max_page_size);
  std::size_t cursor = number("cursor", attempts_.size());

  json::Writer out;
  out.begin_array();
  for (std::size_t listed = 0; listed < size && cursor > 0; ++listed) {
    const Attempt& attempt = attempts_.at(--cursor);
    out.begin_object().key("id").integer(first_attempt_id + static_cast<std::int64_t>(cursor));
    out.key("guid").string(attempt.delivery).key("redelivery").boolean(attempt.redelivery);
    out.key("delivered_at")
        .string(format_timestamp(attempt.at))
        .key("status_code")
        .integer(attempt.status);
    out.key("event")
        .string("workflow_job")
        .key("action")
        .string(attempt.payload.action)
        .end_object();
  }
  http::Response response{.body = out.end_array().str()};
  if (cursor > 0) {
    response.headers.emplace_back("Link", fmt::format(R"(<{}{}?per_page={}&cursor={}>; rel="next")",
                                                      target.origin, target.path, size, cursor));
  }
  return response;
}

}  // namespace autoscaler::test
