#include "gitlab/client.h"

#include <algorithm>

#include "gitlab/options.h"

namespace autoscaler::gitlab {
namespace {

constexpr Duration call_timeout = 10s;
constexpr Duration longest_retry_after = 10min;

std::string body_with(const Secret& token, json::Object others = {}) {
  others["token"] = token.reveal();
  return json::Text(others).str();
}

// A server may quote what it was sent.
std::string without(const Secret& token, std::string text) {
  const std::string& secret = token.reveal();
  for (auto at = text.find(secret); !secret.empty() && at != std::string::npos;
       at = text.find(secret, at + 3)) {
    text.replace(at, secret.size(), "***");
  }
  return text;
}

ApiError error_of(const std::string& call, const Secret& token, const http::Response& response) {
  const auto body = json::Document::parse(response.body);
  const std::string said =
      body ? printable(without(token, body->root()["message"].text()), 300) : "";
  // Callers act on a refusal, so it must be the word of GitLab's API, and not a firewall's.
  const bool is_foreign = response.status < 500 && response.status != 429 && !body;
  return {
      .status = is_foreign ? 0 : response.status,
      .message = fmt::format(
          "GitLab answered {} to {}{}{}{}", response.status, call, said.empty() ? "" : ": ", said,
          is_foreign ? " (that is not the reply of its API; check gitlab_instance_url)" : ""),
      .retry_after = std::min(http::retry_after(response).value_or(0s), longest_retry_after),
      .may_have_happened = response.status >= 500 && response.status != 503};
}

}  // namespace

Task<ApiResult<RunnerToken>> Client::create(Secret access, const Options& options) {
  return fetch_token(
      {"POST", "user/runners", 201, std::move(access), true, encode_options(options)});
}

Task<ApiResult<>> Client::update(Secret access, RunnerId id, const Options& before,
                                 const Options& after) {
  return fetch_nothing({"PUT", fmt::format("runners/{}", id.value()), 200, std::move(access), true,
                        encode_change(before, after).str()});
}

Task<ApiResult<RunnerToken>> Client::reset_by_id(Secret access, RunnerId id) {
  return fetch_token({"POST", fmt::format("runners/{}/reset_authentication_token", id.value()), 201,
                      std::move(access), true, "{}"});
}

Task<ApiResult<>> Client::remove_by_id(Secret access, RunnerId id) {
  return fetch_nothing(
      {"DELETE", fmt::format("runners/{}", id.value()), 204, std::move(access), true, "{}"});
}

Task<ApiResult<RunnerToken>> Client::verify(const Secret& token, const SystemId& manager) {
  return fetch_token({"POST", "runners/verify", 200, token, false,
                      body_with(token, {{"system_id", manager.str()}})});
}

Task<ApiResult<RunnerToken>> Client::reset(const Secret& token) {
  return fetch_token(
      {"POST", "runners/reset_authentication_token", 201, token, false, body_with(token)});
}

Task<ApiResult<>> Client::remove(const Secret& token) {
  return fetch_nothing({"DELETE", "runners", 204, token, false, body_with(token)});
}

Task<ApiResult<http::Response>> Client::send(Call call) {
  const std::string root = instance_.origin() + instance_.path;
  http::Request request{
      .method = call.method,
      .url = fmt::format("{}{}api/v4/{}", root, root.ends_with('/') ? "" : "/", call.path),
      .headers = {{"Content-Type", "application/json"}},
      .body = call.body};
  if (call.is_access_token) {
    request.headers.emplace_back("PRIVATE-TOKEN", call.secret.reveal());
  }
  auto response = co_await transport_.send(
      std::move(request),
      {.timeout = call.success == 201 ? issue_timeout : call_timeout, .max_body_bytes = 1U << 20U});
  if (!response) {
    co_return ApiError{.message = fmt::format("no answer from GitLab at {}: {}", instance_.origin(),
                                              response.error().message),
                       .may_have_happened = response.error().code != std::errc::not_connected};
  }
  if (response->status != call.success) {
    co_return error_of(fmt::format("{} /{}", call.method, call.path), call.secret, *response);
  }
  co_return std::move(*response);
}

Task<ApiResult<>> Client::fetch_nothing(Call call) {
  const auto response = co_await send(std::move(call));
  co_return response ? ApiResult<>(Ok{}) : response.error();
}

Task<ApiResult<RunnerToken>> Client::fetch_token(Call call) {
  const auto response = co_await send(call);
  if (!response) {
    co_return response.error();
  }
  const auto document = json::Document::parse(response->body);
  const json::Value fields = document ? document->root() : json::Value();
  RunnerToken token{RunnerId(fields["id"].integer().value_or(0)), Secret(fields["token"].text()),
                    parse_timestamp(fields["token_expires_at"].text())};
  if (!http::is_valid_token(token.value.reveal())) {
    co_return ApiError{
        .message = fmt::format("GitLab's reply to {} /{} has no token", call.method, call.path),
        .may_have_happened = true};
  }
  co_return token;
}

}  // namespace autoscaler::gitlab
