#include "server/status/status_guard.h"

#include "common/log.h"
#include "k8s/access_review.h"

namespace autoscaler::server {
namespace {

std::optional<Secret> bearer_token(const http::Request& request) {
  constexpr std::string_view scheme = "Bearer ";
  const std::string_view header = http::find_header(request.headers, "Authorization").value_or("");
  if (!equal_caseless(header.substr(0, scheme.size()), scheme)) {
    return std::nullopt;
  }
  const std::string_view token = trim(header.substr(scheme.size()));
  return http::is_valid_token(token) ? std::optional(Secret(std::string(token))) : std::nullopt;
}

http::Response unauthorized(std::string cause) {
  return {401, {{"WWW-Authenticate", "Bearer"}}, std::move(cause)};
}

}  // namespace

Task<std::optional<http::Response>> StatusGuard::refusal(http::Request request) {
  if (is_open_ || request.is_local) {
    co_return std::nullopt;
  }
  const auto token = bearer_token(request);
  if (!token) {
    co_return unauthorized(
        "use kubectl port-forward, or send a bearer token that Kubernetes allows to get /status; "
        "--status-open serves it to all");
  }
  if (!may_review()) {
    co_return http::Response{429, {{"Retry-After", "1"}}, "too many tokens to check; try again"};
  }
  const auto allowed = co_await k8s::may_get_path(&kubernetes_, *token, "/status");
  if (allowed && *allowed) {
    co_return std::nullopt;
  }
  if (allowed || allowed.error().forbidden()) {
    co_return http::Response{
        .status = 403,
        .body =
            "this token may not get /status; bind its owner to a ClusterRole with the rule "
            "{nonResourceURLs: [/status], verbs: [get]}"};
  }
  if (allowed.error().status == 401) {
    co_return unauthorized("Kubernetes does not accept this token");
  }
  log::warn("cannot check a token for /status", {{"cause", allowed.error().message}});
  co_return http::Response{.status = 503, .body = "the token cannot be checked; the log says why"};
}

bool StatusGuard::may_review() {
  if (loop_.now() >= second_ends_) {
    second_ends_ = loop_.now() + 1s;
    reviews_ = 0;
  }
  return ++reviews_ <= max_reviews_per_second;
}

}  // namespace autoscaler::server
