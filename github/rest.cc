#include "github/rest.h"

#include "common/formats/json.h"

namespace autoscaler::github {
namespace {

constexpr int max_redirects = 3;

// GitHub ends a request itself after 10 s.
constexpr Duration call_timeout = 12s;

// Of the headers that we keep.
constexpr std::size_t max_header_bytes = 1024;

// Behind a proxy, a link names GitHub's own host and paths. So only its query is taken.
std::optional<Url> next_page(Url url, const http::Response& response) {
  // Each link is `<target>; rel="name"`. A target may hold a comma, but never a '<'.
  for (const std::string& link :
       split(http::find_header(response.headers, "Link").value_or(""), '<')) {
    const auto end = link.find('>');
    if (link.find("rel=\"next\"", end) != std::string::npos) {
      // A link that cannot be followed must not pass for the end of the list.
      const auto next = resolve_url(url, link.substr(0, end));
      url.query = next && next->query.size() <= max_header_bytes ? next->query : url.query;
      return url;
    }
  }
  return std::nullopt;
}

// Each of our calls creates with POST, and deletes with DELETE.
int success_status(const Call& call) {
  if (call.method == "GET") {
    return 200;
  }
  return call.method == "POST" ? 201 : 204;
}

ApiResult<Reply> reply_of(const Call& call, http::Response response) {
  const std::string_view etag = http::find_header(response.headers, "ETag").value_or("");
  Reply reply{.not_modified = response.status == 304,
              .body = std::move(response.body),
              .etag = std::string(etag.size() <= max_header_bytes ? etag : ""),
              .next_page = next_page(call.url, response)};
  if (const auto scopes = http::find_header(response.headers, "X-OAuth-Scopes")) {
    reply.scopes = *scopes;
  }
  if (reply.next_page && reply.next_page->query == call.url.query) {
    return ApiError{.message = fmt::format("GitHub's reply to {} links to no further page but "
                                           "itself; does a proxy drop the query?",
                                           call.url.path)};
  }
  return reply;
}

Throttle::Ticket ticket_for(const Call& call, const Allowance& allowance) {
  using Lane = Throttle::Lane;
  if (call.method == "DELETE") {
    return {Lane::removals, 5};
  }
  if (call.method != "GET") {
    return {call.serves_one_runner ? Lane::registrations : Lane::tokens, 5};
  }
  const int points = allowance.core.is_known() ? 1 : 0;
  if (call.urgency >= Urgency::polling) {
    return {Lane::background, points};
  }
  return {call.urgency == Urgency::routing ? Lane::routing : Lane::runner_lists, points};
}

std::optional<ApiError> rate_limit_error(const Call& call, Allowance& allowance, MonoTime now) {
  const Duration wait = allowance.limit_for(call).wait(call.urgency, now);
  if (wait <= Duration::zero()) {
    return std::nullopt;
  }
  return ApiError{.message = fmt::format("GitHub's rate limit allows no such call for another {} s",
                                         std::chrono::ceil<std::chrono::seconds>(wait).count()),
                  .rate_limited = true};
}

ApiError error_of(const Call& call, const http::Response& response) {
  std::string message = fmt::format("GitHub answered {} to {} {}: {}", response.status, call.method,
                                    call.url.path, http::error_message(response));
  const auto needed = http::find_header(response.headers, "X-Accepted-GitHub-Permissions");
  if (needed && response.status == 403) {
    message += fmt::format(" (it needs {})", printable(*needed, 200));
  }
  // Callers act on these, so they must be GitHub's own word, and not a proxy's or a sign-in's.
  if (response.status == 403 || response.status == 404 || response.status == 422) {
    if (const auto body = json::Document::parse(response.body);
        !body || !body->root().is_object()) {
      return {.message = message + " (that is not the reply of GitHub's API)"};
    }
  }
  return {.status = response.status,
          .message = std::move(message),
          .server_time = http::date_of(response)};
}

}  // namespace

Rest::Rest(Loop& loop, http::Transport& transport, const Config& config)
    : loop_(loop), transport_(transport), root_(config.api_root) {
  trust(config.extra_authorities);
}

void Rest::trust(std::string authorities) {
  connection_ = std::make_shared<http::ConnectionOptions>(
      http::ConnectionOptions{.authorities = std::move(authorities)});
}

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
    if (response->status == success_status(call) ||
        (response->status == 304 && !call.etag.empty())) {
      co_return reply_of(call, std::move(*response));
    }
    const auto location = http::find_header(response->headers, "Location");
    const auto target = resolve_url(call.url, location.value_or(""));
    if (response->status / 100 != 3 || !location || !target || redirects == max_redirects) {
      co_return error_of(call, *response);
    }
    if (target->origin() != root_.origin() || !target->path.starts_with(root_.path)) {
      co_return ApiError{
          .message = fmt::format("GitHub pointed to {}{}, but credentials go only to {}",
                                 target->origin(), printable(target->path, 200), root_.str())};
    }
    call.url = *target;
  }
}

Task<ApiResult<http::Response>> Rest::send_once(Call call, Caller caller) {
  Allowance& allowance = *caller.allowance;
  if (auto error = rate_limit_error(call, allowance, loop_.now())) {
    co_return std::move(*error);
  }
  const Throttle::Ticket ticket = ticket_for(call, allowance);
  // By the time that a removal had its turn, its runner might have a job.
  if (ticket.lane == Throttle::Lane::removals && !allowance.throttle.has_points_for(ticket)) {
    co_return ApiError{.message = "too many writes to GitHub in the last minute",
                       .rate_limited = true,
                       .paced = true};
  }
  co_await allowance.throttle.enter(ticket);
  const OnCancel cancelled([&] { allowance.throttle.leave(); });
  auto response = co_await send_in_turn(std::move(call), caller);
  allowance.throttle.leave();
  co_return response;
}

Task<ApiResult<http::Response>> Rest::send_in_turn(Call call, Caller caller) {
  Allowance& allowance = *caller.allowance;
  if (auto error = rate_limit_error(call, allowance, loop_.now())) {
    co_return std::move(*error);
  }
  http::Request request{.method = call.method,
                        .url = call.url.str(),
                        .headers = {{"Accept", "application/vnd.github+json"},
                                    {"X-GitHub-Api-Version", "2022-11-28"},
                                    {"Authorization", caller.authorization.reveal()}}};
  if (!call.body.empty()) {
    request.headers.emplace_back("Content-Type", "application/json");
    request.body = call.body;
  }
  if (!call.etag.empty()) {
    request.headers.emplace_back("If-None-Match", call.etag);
  }
  auto response = co_await transport_.send(std::move(request),
                                           {.connection = connection_, .timeout = call_timeout});
  if (!response) {
    co_return ApiError{.message = fmt::format("no answer from GitHub at {}: {}", root_.origin(),
                                              response.error().message)};
  }
  if (const auto resource = http::find_header(response->headers, "X-RateLimit-Resource");
      resource && call.registers_runners) {
    allowance.registrations_are_core = resource == "core";
  }
  if (allowance.limit_for(call).observe(*response, call.urgency, loop_.now(), loop_.wall_now())) {
    ApiError error = error_of(call, *response);
    error.rate_limited = true;
    co_return error;
  }
  co_return std::move(*response);
}

}  // namespace autoscaler::github
