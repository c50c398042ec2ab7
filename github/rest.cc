#include "github/rest.h"

namespace autoscaler::github {
namespace {

constexpr int max_redirects = 3;

// GitHub ends a request itself after 10 s.
constexpr Duration call_timeout = 12s;

std::optional<Url> next_page(const Url& url, const http::Response& response) {
  // Each link is `<target>; rel="name"`. A target may hold a comma, but never a '<'.
  for (const std::string& link :
       split(http::find_header(response.headers, "Link").value_or(""), '<')) {
    const auto end = link.find('>');
    if (link.find("rel=\"next\"", end) != std::string::npos) {
      if (const auto next = resolve_url(url, link.substr(0, end))) {
        return *next;
      }
    }
  }
  return std::nullopt;
}

ApiError error_of(const Call& call, const http::Response& response) {
  std::string message = fmt::format("GitHub answered {} to {} {}: {}", response.status, call.method,
                                    call.url.path, http::error_message(response));
  const auto needed = http::find_header(response.headers, "X-Accepted-GitHub-Permissions");
  if (needed && response.status == 403) {
    message += fmt::format(" (it needs {})", printable(*needed, 200));
  }
  return {.status = response.status,
          .message = std::move(message),
          .server_time = http::date_of(response)};
}

}  // namespace

Rest::Rest(Loop& loop, http::Transport& transport, const Config& config)
    : loop_(loop),
      transport_(transport),
      root_(config.api_root),
      connection_(std::make_shared<http::ConnectionOptions>(
          http::ConnectionOptions{.authorities = config.extra_authorities})) {}

Url Rest::url(const std::string& path, std::string query) const {
  Url url = root_;
  url.path += path;
  url.query = std::move(query);
  return url;
}

Task<ApiResult<Reply>> Rest::send(Call call, Caller caller) {
  for (int redirects = 0;; ++redirects) {
    auto response = co_await send_once(call, caller);
    if (!response) {
      co_return response.error();
    }
    if (response->status / 100 == 2 || (response->status == 304 && !call.etag.empty())) {
      co_return Reply{
          .not_modified = response->status == 304,
          .body = std::move(response->body),
          .etag = std::string(http::find_header(response->headers, "ETag").value_or("")),
          .next_page = next_page(call.url, *response)};
    }
    const auto location = http::find_header(response->headers, "Location");
    const auto target = resolve_url(call.url, location.value_or(""));
    if (response->status / 100 != 3 || !location || !target || redirects == max_redirects) {
      co_return error_of(call, *response);
    }
    call.url = *target;
  }
}

Task<ApiResult<http::Response>> Rest::send_once(Call call, Caller caller) {
  if (call.url.origin() != root_.origin()) {
    co_return ApiError{.message = fmt::format("GitHub pointed to {}, but credentials go only to {}",
                                              call.url.origin(), root_.origin())};
  }
  RateLimit& limit = call.registers_runners ? caller.limit->registrations() : *caller.limit;
  if (const Duration wait = limit.wait(call.urgency, loop_.now()); wait > Duration::zero()) {
    co_return ApiError{
        .message = fmt::format("GitHub's rate limit allows no such call for another {} s",
                               std::chrono::ceil<std::chrono::seconds>(wait).count()),
        .rate_limited = true};
  }

  // Other writes fetch the tokens that jobs wait for, so only removals give way.
  if (call.method != "GET" && !caller.limit->admit_write(loop_.now(), call.method == "DELETE")) {
    co_return ApiError{.message = "too many writes to GitHub in the last minute",
                       .rate_limited = true,
                       .paced = true};
  }
  http::Request request{.method = call.method,
                        .url = call.url.str(),
                        .headers = {{"Accept", "application/vnd.github+json"},
                                    {"X-GitHub-Api-Version", "2022-11-28"},
                                    {"Authorization", caller.authorization.reveal()}}};
  if (!call.etag.empty()) {
    request.headers.emplace_back("If-None-Match", call.etag);
  }
  auto response = co_await transport_.send(std::move(request),
                                           {.connection = connection_, .timeout = call_timeout});
  if (!response) {
    co_return ApiError{.message = fmt::format("no answer from GitHub at {}: {}", root_.origin(),
                                              response.error().message)};
  }
  if (limit.observe(*response, call.urgency, loop_.now(), loop_.wall_now())) {
    ApiError error = error_of(call, *response);
    error.rate_limited = true;
    co_return error;
  }
  co_return std::move(*response);
}

}  // namespace autoscaler::github
