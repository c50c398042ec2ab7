#include "github/scale_sets/service.h"

#include "common/formats/json_text.h"

namespace autoscaler::github {
namespace {

using json::Object;
using Cause = ServiceError::Cause;

constexpr std::string_view sets_path = "_apis/runtime/runnerscalesets";
constexpr std::string_view runners_path = "_apis/distributedtask/pools/0/agents";
// The service answers after about 50 s, so a poll that lasts this long has been cut off.
constexpr Duration poll_timeout = 75s;
constexpr Duration acknowledgement_timeout = 30s;

std::string path_of(ScaleSetId set, std::string_view below = "") {
  return fmt::format("{}/{}{}", sets_path, set.value(), below);
}

std::string path_of(ScaleSetId set, const SessionId& session) {
  return path_of(set, "/sessions/" + percent_encode(session.str()));
}

bool is_absence(const ServiceError& error) {
  return !error.is_from_sign_in && (error.status == 404 || error.cause == Cause::session_expired);
}

template <typename T>
ServiceResult<T> decoded(const ServiceResult<json::Document>& reply,
                         Result<T> (*decode)(json::Value)) {
  if (!reply) {
    return reply.error();
  }
  auto value = decode(reply->root());
  return value ? ServiceResult<T>(std::move(*value))
               : ServiceError{.message = value.error().message};
}

template <typename T>
ServiceResult<std::optional<T>> present(ServiceResult<T> result) {
  return result ? ServiceResult<std::optional<T>>(std::move(*result)) : result.error();
}

ServiceResult<json::Document> parsed(const ServiceResult<http::Response>& reply) {
  if (!reply) {
    return reply.error();
  }
  auto document = parse_service_reply(reply->body);
  if (!document) {
    return ServiceError{.message = "the reply is not that of GitHub's Actions service"};
  }
  return std::move(*document);
}

}  // namespace

Task<ServiceResult<json::Document>> ActionsService::fetch(ServiceCaller::Call call) {
  co_return parsed(co_await caller_.call(std::move(call)));
}

// A sign-in page is a 200, and must not pass for the removal of a busy runner.
Task<ServiceResult<>> ActionsService::remove(std::string path,
                                             bool (*means_gone)(const ServiceError&)) {
  const auto reply = co_await caller_.call({.method = "DELETE", .path = std::move(path)});
  if (reply && reply->status != 204) {
    co_return ServiceError{.message = "the reply is not that of GitHub's Actions service"};
  }
  co_return reply || means_gone(reply.error()) ? ServiceResult<>(Ok{}) : reply.error();
}

Task<ServiceResult<RunnerGroupNumber>> ActionsService::find_group(GroupName name) {
  if (name.empty() || name == GroupName("default")) {
    co_return RunnerGroupNumber(1);
  }
  const auto reply = co_await fetch(
      {.path = "_apis/runtime/runnergroups/", .query = "groupName=" + percent_encode(name.str())});
  if (!reply && !is_absence(reply.error())) {
    co_return reply.error();
  }
  for (const json::Value group :
       reply ? reply->root()["value"].items() : std::vector<json::Value>()) {
    if (const auto id = group["id"].integer(); id && GroupName(group["name"].text()) == name) {
      co_return RunnerGroupNumber(*id);
    }
  }
  co_return ServiceError{.status = 404,
                         .message = fmt::format("GitHub has no runner group \"{}\" there",
                                                printable(name.str(), 100))};
}

Task<ServiceResult<std::optional<ScaleSet>>> ActionsService::find_set(RunnerGroupNumber group,
                                                                      ScaleSetName name) {
  const auto reply = co_await fetch({.path = std::string(sets_path),
                                     .query = fmt::format("runnerGroupId={}&name={}", group.value(),
                                                          percent_encode(name.str()))});
  if (!reply) {
    co_return reply.error();
  }
  for (const json::Value each : reply->root()["value"].items()) {
    if (auto set = decode_scale_set(each); set && set->name == name) {
      co_return std::optional(std::move(*set));
    }
  }
  co_return std::optional<ScaleSet>();
}

Task<ServiceResult<std::optional<ScaleSet>>> ActionsService::get_set(ScaleSetId id) {
  const auto reply = co_await fetch({.path = path_of(id)});
  if (!reply && is_absence(reply.error())) {
    co_return std::optional<ScaleSet>();
  }
  co_return present(decoded(reply, decode_scale_set));
}

Task<ServiceResult<ScaleSet>> ActionsService::put_set(ScaleSet set) {
  json::Array labels;
  for (const Label& label : set.labels) {
    labels.emplace_back(Object{{"type", "System"}, {"name", label.str()}});
  }
  const json::Text body = Object{{"name", set.name.str()},
                                 {"runnerGroupId", set.group.value()},
                                 {"labels", labels},
                                 // A pod gets its version from its image.
                                 {"RunnerSetting", Object{{"disableUpdate", true}}}};
  const bool is_new = set.id == ScaleSetId();
  co_return decoded(co_await fetch({.method = is_new ? "POST" : "PATCH",
                                    .path = is_new ? std::string(sets_path) : path_of(set.id),
                                    .body = body.str()}),
                    decode_scale_set);
}

Task<ServiceResult<>> ActionsService::remove_set(ScaleSetId id) {
  return remove(path_of(id), is_absence);
}

Task<ServiceResult<Session>> ActionsService::open_session(ScaleSetId set, std::string owner) {
  const json::Text body = Object{{"ownerName", owner}};
  co_return decoded(
      co_await fetch({.method = "POST", .path = path_of(set, "/sessions"), .body = body.str()}),
      decode_session);
}

Task<ServiceResult<Session>> ActionsService::renew_session(ScaleSetId set, SessionId id) {
  co_return decoded(co_await fetch({.method = "PATCH", .path = path_of(set, id)}), decode_session);
}

Task<ServiceResult<>> ActionsService::close_session(ScaleSetId set, SessionId id) {
  co_return co_await remove(path_of(set, id), is_absence);
}

Task<ServiceResult<std::optional<QueueMessage>>> ActionsService::poll(Session session,
                                                                      MessageId last,
                                                                      int capacity) {
  Url& url = session.queue;
  if (last.value() > 0) {
    url.query += fmt::format("{}lastMessageId={}", url.query.empty() ? "" : "&", last.value());
  }
  const auto reply = co_await caller_.send(
      {.url = url.str(),
       .headers = {{"Accept", "application/json; api-version=6.0-preview"},
                   {"X-ScaleSetMaxCapacity", std::to_string(capacity)}}},
      http::bearer_authorization(session.token), {.timeout = poll_timeout, .is_long_poll = true});
  if (reply && reply->status == 202) {
    co_return std::optional<QueueMessage>();
  }
  co_return present(decoded(parsed(reply), decode_queue_message));
}

Task<ServiceResult<>> ActionsService::acknowledge(Session session, MessageId message) {
  session.queue.path += fmt::format("/{}", message.value());
  const auto reply = co_await caller_.send({.method = "DELETE", .url = session.queue.str()},
                                           http::bearer_authorization(session.token),
                                           {.timeout = acknowledgement_timeout});
  co_return reply ? ServiceResult<>(Ok{}) : reply.error();
}

Task<ServiceResult<>> ActionsService::acquire(ScaleSetId set, Session session,
                                              std::vector<RequestId> requests) {
  json::Array ids;
  std::ranges::transform(requests, std::back_inserter(ids), &RequestId::value);
  const auto reply = co_await fetch({.method = "POST",
                                     .path = path_of(set, "/acquirejobs"),
                                     .body = json::Text(ids).str(),
                                     .token = session.token});
  co_return reply ? ServiceResult<>(Ok{}) : reply.error();
}

Task<ServiceResult<ActionsService::IssuedRunner>> ActionsService::issue_runner(
    ScaleSetId set, RunnerName name, std::string work_folder) {
  const ServiceCaller::Call call{
      .method = "POST",
      .path = path_of(set, "/generatejitconfig"),
      .body = json::Text(Object{{"name", name.str()}, {"workFolder", work_folder}}).str()};
  auto reply = co_await fetch(call);
  if (!reply && reply.error().cause == Cause::runner_exists) {
    if (const auto removed = co_await remove_runner_named(set, name); !removed) {
      co_return removed.error();
    }
    reply = co_await fetch(call);
  }
  if (!reply) {
    co_return reply.error();
  }
  const auto id = reply->root()["runner"]["id"].integer();
  const Secret config(reply->root()["encodedJITConfig"].text());
  if (!id || config.empty()) {
    co_return ServiceError{.message = "the reply is not a runner's configuration"};
  }
  co_return IssuedRunner{RunnerId(*id), config};
}

Task<ServiceResult<>> ActionsService::remove_runner(RunnerId id) {
  return remove(fmt::format("{}/{}", runners_path, id.value()),
                [](const ServiceError& error) { return error.cause == Cause::runner_not_found; });
}

Task<ServiceResult<>> ActionsService::remove_runner_named(ScaleSetId set, RunnerName name) {
  const auto reply = co_await fetch(
      {.path = std::string(runners_path), .query = "agentName=" + percent_encode(name.str())});
  if (!reply) {
    co_return is_absence(reply.error()) ? ServiceResult<>(Ok{}) : reply.error();
  }
  for (const json::Value runner : reply->root()["value"].items()) {
    if (runner["runnerScaleSetId"].integer() == set.value() &&
        runner["name"].string() == name.str()) {
      co_return co_await remove_runner(RunnerId(runner["id"].integer().value_or(0)));
    }
  }
  co_return Ok{};
}

}  // namespace autoscaler::github
