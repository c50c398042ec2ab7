#include "github/scale_sets/codec.h"

#include <algorithm>
#include <array>

#include "common/formats/base64.h"
#include "common/http/message.h"

namespace autoscaler::github {
namespace {

// GitHub sends 50 at most.
constexpr std::size_t max_jobs_in_message = 1'000;
constexpr std::size_t max_depth = 32;
// Ten times what a runner group may have.
constexpr std::int64_t max_count = 100'000;

std::optional<Scope> scope_in(std::string_view path) {
  const auto parts = split(path, '/');
  if (parts.empty() || parts.size() > 2 || !std::ranges::all_of(parts, is_valid_name)) {
    return std::nullopt;
  }
  if (parts.size() == 1) {
    return Owner(parts[0]);
  }
  if (equal_caseless(parts[0], "enterprises")) {
    return EnterpriseSlug(parts[1]);
  }
  return Repository{Owner(parts[0]), RepositoryName(parts[1])};
}

std::optional<Statistics> decode_statistics(json::Value statistics) {
  if (!statistics["totalAssignedJobs"].integer()) {
    return std::nullopt;
  }
  const auto count = [&](std::string_view name) {
    return static_cast<int>(
        std::clamp<std::int64_t>(statistics[name].integer().value_or(0), 0, max_count));
  };
  return Statistics{count("totalAssignedJobs"), count("totalRunningJobs"),
                    count("totalRegisteredRunners"), count("totalBusyRunners"),
                    count("totalIdleRunners")};
}

std::optional<JobMessage> decode_job(json::Value job) {
  constexpr auto types = std::to_array<std::string_view>(
      {"JobAvailable", "JobAssigned", "JobStarted", "JobCompleted"});
  const auto* const type = std::ranges::find(types, job["messageType"].string());
  if (type == types.end()) {
    return std::nullopt;
  }
  const auto text = [&](std::string_view name) {
    return printable(job[name].string().value_or(""), max_display_name);
  };
  // One that is unset is in the year 1.
  const auto time = [&](std::string_view name) {
    const auto parsed = parse_timestamp(job[name].text());
    return parsed > Timestamp() ? parsed : std::nullopt;
  };
  const RequestId request(job["runnerRequestId"].integer().value_or(0));
  return JobMessage{
      .type = static_cast<JobMessage::Type>(type - types.begin()),
      // An older Enterprise Server sends only the request's id.
      .job = JobUuid(text("jobId").empty() ? std::to_string(request.value()) : text("jobId")),
      .request = request,
      .run = RunId(job["workflowRunId"].integer().value_or(0)),
      .owner = text("ownerName"),
      .repository = text("repositoryName"),
      .workflow_ref = text("jobWorkflowRef"),
      .display_name = text("jobDisplayName"),
      .event_name = text("eventName"),
      .result = text("result"),
      .runner = RunnerName(text("runnerName")),
      .queued = time("queueTime"),
      .assigned_to_set = time("scaleSetAssignTime"),
      .assigned_to_runner = time("runnerAssignTime"),
      .finished = time("finishTime")};
}

}  // namespace

Result<ScaleSetAddress> ScaleSetAddress::parse(std::string_view text, bool is_server) {
  const auto url = Url::parse(trim(text));
  if (!url) {
    return url.error();
  }
  const auto scope = scope_in(url->path);
  if (!scope || !url->query.empty()) {
    return Error{"its path must be /ORG, /OWNER/REPO or /enterprises/SLUG"};
  }
  Url root = *url;
  root.path = "/api/v3/";
  if (!is_server && root.host == "www.github.com") {
    root.host = "github.com";
  }
  if (!is_server && (root.host == "github.com" || root.host == "github.localhost" ||
                     root.host.ends_with(".ghe.com"))) {
    root.host.insert(0, "api.");
    root.path = "/";
  }
  return ScaleSetAddress{*url, root, *scope};
}

Result<json::Document> parse_service_reply(std::string_view body) {
  return json::Document::parse(trim(body), max_depth);
}

Result<ScaleSet> decode_scale_set(json::Value set) {
  const auto id = set["id"].integer();
  if (id <= 0) {
    return Error{"the reply is not a scale set"};
  }
  ScaleSet decoded{
      .id = ScaleSetId(id.value_or(0)),
      .name = ScaleSetName(set["name"].text()),
      .group = RunnerGroupNumber(set["runnerGroupId"].integer().value_or(0)),
      .group_name = GroupName(printable(set["runnerGroupName"].text(), max_display_name)),
      .statistics = decode_statistics(set["statistics"])};
  for (const json::Value label : set["labels"].items()) {
    decoded.labels.emplace_back(label["name"].text());
  }
  return decoded;
}

Result<Session> decode_session(json::Value session) {
  const std::string id = session["sessionId"].text();
  const auto queue = Url::parse(session["messageQueueUrl"].text());
  const Secret token(session["messageQueueAccessToken"].text());
  if (!is_valid_name(id) || !queue || !http::is_valid_token(token.reveal())) {
    return Error{"the reply is not a session"};
  }
  return Session{SessionId(id), *queue, token, decode_statistics(session["statistics"])};
}

Result<QueueMessage> decode_queue_message(json::Value message) {
  const auto id = message["messageId"].integer();
  if (!id) {
    return Error{"the reply is not a message"};
  }
  QueueMessage decoded{MessageId(*id), decode_statistics(message["statistics"])};
  const auto body = parse_service_reply(message["body"].string().value_or(""));
  if (!body || message["messageType"].string() != "RunnerScaleSetJobMessages") {
    return decoded;
  }
  for (const json::Value each : body->root().items()) {
    if (auto job = decode_job(each); job && decoded.jobs.size() < max_jobs_in_message) {
      decoded.jobs.push_back(std::move(*job));
    }
  }
  return decoded;
}

std::optional<Timestamp> expiry_of(const Secret& token) {
  constexpr std::int64_t max_seconds = 253'402'300'799;  // The end of the year 9999.
  const auto parts = split(token.reveal(), '.');
  std::string claims = parts.size() > 1 ? parts[1] : "";
  std::ranges::replace(claims, '-', '+');
  std::ranges::replace(claims, '_', '/');
  claims.resize((claims.size() + 3) / 4 * 4, '=');
  const auto document = parse_service_reply(decode_base64(claims).value_or(""));
  const auto seconds = document ? document->root()["exp"].integer() : std::nullopt;
  return seconds > 0 && seconds <= max_seconds
             ? std::optional(Timestamp(std::chrono::seconds(seconds.value_or(0))))
             : std::nullopt;
}

}  // namespace autoscaler::github
