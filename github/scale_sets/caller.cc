#include "github/scale_sets/caller.h"

#include "common/formats/json_text.h"
#include "github/actions/runners.h"

namespace autoscaler::github {
namespace {

using Cause = ServiceError::Cause;

constexpr Duration call_timeout = 30s;
constexpr Duration pause_after_failed_sign_in = 1s;
constexpr Duration usual_retry_after = 2s;
constexpr Duration longest_retry_after = 10min;

Cause cause_named(std::string_view type) {
  for (const auto& [name, cause] : {std::pair{"AgentExistsException", Cause::runner_exists},
                                    {"JobStillRunningException", Cause::runner_is_busy},
                                    {"AgentNotFoundException", Cause::runner_not_found},
                                    {"SessionConflictException", Cause::session_conflict},
                                    {"SessionExpiredException", Cause::session_expired},
                                    {"RunnerScaleSetNotFoundException", Cause::set_not_found}}) {
    if (type.find(name) != std::string_view::npos) {
      return cause;
    }
  }
  return Cause::other;
}

// The path is left out, since a queue's may hold a secret.
ServiceError error_of(const http::Response& response) {
  const auto body = parse_service_reply(response.body);
  const json::Value fields = body ? body->root() : json::Value();
  ServiceError error{.status = response.status,
                     .message = fmt::format("GitHub answered {}", response.status),
                     .cause = cause_named(fields["typeName"].text())};
  if (const std::string message = fields["message"].text(); !message.empty()) {
    error.message += ": " + printable(message, 400);
  }
  // GitHub's support asks for these.
  for (const char* name : {"ActivityId", "X-GitHub-Request-Id"}) {
    if (const auto value = http::find_header(response.headers, name)) {
      error.message += fmt::format(" ({} {})", name, printable(*value, 80));
    }
  }
  if (response.status == 429) {
    error.retry_after =
        std::min(http::retry_after(response).value_or(usual_retry_after), longest_retry_after);
  }
  return error;
}

}  // namespace

Task<ServiceResult<http::Response>> ServiceCaller::send(http::Request request, Secret authorization,
                                                        http::CallOptions options) {
  if (address_.url.scheme == "https" && !request.url.starts_with("https:")) {
    co_return ServiceError{.message = "GitHub pointed to an address without TLS"};
  }
  request.headers.emplace_back("Authorization", authorization.reveal());
  request.headers.emplace_back("Content-Type", "application/json");
  auto response = co_await transport_.send(std::move(request), std::move(options));
  if (!response) {
    co_return ServiceError{.message = "no answer from GitHub: " + response.error().message};
  }
  if (response->status / 100 != 2) {
    co_return error_of(*response);
  }
  co_return std::move(*response);
}

Task<ServiceResult<http::Response>> ServiceCaller::call(Call call) {
  for (bool is_second_try = false;; is_second_try = true) {
    const auto admitted = co_await admission();
    if (!admitted) {
      co_return admitted.error();
    }
    Url url = admitted->service;
    url.path += (url.path.ends_with('/') ? "" : "/") + call.path;
    url.query = call.query + (call.query.empty() ? "" : "&") + "api-version=6.0-preview";
    auto reply =
        co_await send({.method = call.method, .url = url.str(), .body = call.body},
                      http::bearer_authorization(call.token.empty() ? admitted->token : call.token),
                      {.timeout = call_timeout});
    if (!reply && reply.error().status == 429) {
      standing_error_ = reply.error();
      blocked_until_ = loop_.now() + standing_error_.retry_after;
    }
    if (reply || reply.error().status != 401 || is_second_try || !call.token.empty()) {
      co_return reply;
    }
    if (admission_ && admission_->token == admitted->token) {
      admission_.reset();
    }
  }
}

Task<ServiceResult<ServiceCaller::Admission>> ServiceCaller::admission() {
  if (loop_.now() < blocked_until_) {
    standing_error_.retry_after = std::chrono::ceil<Duration>(blocked_until_ - loop_.now());
    co_return standing_error_;
  }
  if (admission_ && loop_.wall_now() < admission_->renew_at) {
    co_return *admission_;
  }
  co_return co_await signing_in_.join(loop_, [this] { return sign_in(); }).get();
}

Task<ServiceResult<ServiceCaller::Admission>> ServiceCaller::sign_in() {
  const auto token = co_await fetch_registration_token(&client_, address_.scope);
  auto admitted = token ? co_await register_with(token->value)
                        : ServiceError{token.error().status, token.error().message};
  if (admitted) {
    admission_ = *admitted;
    co_return admitted;
  }
  standing_error_ = {.status = admitted.error().status,
                     .message = "cannot sign in: " + admitted.error().message,
                     .is_from_sign_in = true};
  blocked_until_ = loop_.now() + std::max(pause_after_failed_sign_in, admitted.error().retry_after);
  co_return standing_error_;
}

Task<ServiceResult<ServiceCaller::Admission>> ServiceCaller::register_with(
    Secret registration_token) {
  const json::Text body = json::Object{{"url", address_.url.str()}, {"runner_event", "register"}};
  const auto reply =
      co_await send({.method = "POST",
                     .url = client_.url("actions/runner-registration").str(),
                     .body = body.str()},
                    Secret("RemoteAuth " + registration_token.reveal()), {.timeout = call_timeout});
  if (!reply) {
    co_return reply.error();
  }
  const auto document = parse_service_reply(reply->body);
  const json::Value fields = document ? document->root() : json::Value();
  const auto service = Url::parse(fields["url"].text());
  const Secret token(fields["token"].text());
  if (!service || !http::is_valid_token(token.reveal())) {
    co_return ServiceError{.message = "the reply does not name the Actions service"};
  }
  // A token that runs out sooner than it says is renewed at its first 401.
  const WallTime now = loop_.wall_now();
  const Duration life = expiry_of(token).value_or(to_timestamp(now + 10min)) - now;
  co_return Admission{*service, token, now + std::max<Duration>({life - 1min, life / 2, 1s})};
}

}  // namespace autoscaler::github
