#include "tests/support/fake_github.h"

#include <fmt/chrono.h>
#include <jwt/jwt.hpp>

#include "common/formats/json.h"
#include "common/http/url.h"

namespace autoscaler::test {
namespace {

std::string header(const http::Request& request, std::string_view name) {
  return std::string(http::find_header(request.headers, name).value_or(""));
}

std::size_t number(const std::string& query, std::string_view name, std::int64_t fallback) {
  return static_cast<std::size_t>(
      parse_integer(form_field(query, name).value_or("")).value_or(fallback));
}

}  // namespace

FakeGitHub::FakeGitHub(Loop& loop, std::string app_public_key)
    : loop_(loop), app_public_key_(std::move(app_public_key)) {}

http::Response FakeGitHub::error(int status, std::string_view message, http::Headers headers) {
  return {status, std::move(headers),
          json::Writer().begin_object().key("message").string(message).end_object().str()};
}

Task<Result<http::Response>> FakeGitHub::send(http::Request request, http::CallOptions options) {
  if (latency > options.timeout) {
    ++calls.all;
    co_await loop_.sleep(options.timeout);
    co_return Error{"Operation timed out"};
  }
  request.headers.emplace_back("User-Agent", http::user_agent());
  co_return co_await handle(std::move(request));
}

Task<http::Response> FakeGitHub::handle(http::Request request) {
  ++calls.all;
  calls.authorizations.insert(header(request, "Authorization"));
  if (latency > 0s) {
    calls.most_at_once = std::max(calls.most_at_once, ++in_flight_);
    co_await loop_.sleep(latency);
    --in_flight_;
  }
  auto injected = fault ? fault(request) : std::nullopt;
  if (!injected && actions_service) {
    injected = co_await actions_service(request);
  }
  http::Response response = injected ? *injected : respond(request);
  calls.unauthorized += response.status == 401 ? 1 : 0;
  if (token_scopes) {
    response.headers.emplace_back("X-OAuth-Scopes", *token_scopes);
  }
  const std::time_t seconds = to_timestamp(now()).time_since_epoch().count();
  response.headers.emplace_back("Date",
                                fmt::format("{:%a, %d %b %Y %H:%M:%S} GMT", fmt::gmtime(seconds)));
  co_return response;
}

http::Response FakeGitHub::respond(const http::Request& request) {
  // Over a socket the URL is only a path, and links are then relative.
  const bool relative = request.url.starts_with('/');
  const Url url = *Url::parse((relative ? "https://github.invalid" : "") + request.url);
  const Target target{
      relative ? "" : url.origin(), url.path, url.query,
      split(to_lower(url.path.substr(url.path.starts_with("/api/v3/") ? 7 : 0)), '/')};
  if (header(request, "User-Agent").empty()) {
    return error(403, "Request forbidden by administrative rules: no User-Agent");
  }
  if (header(request, "Accept") != "application/vnd.github+json" ||
      header(request, "X-GitHub-Api-Version") != "2022-11-28") {
    return error(400, "Unsupported media type or API version");
  }
  if (target.segments == std::vector<std::string>{"app"}) {
    const std::string refusal = check_jwt(header(request, "Authorization"));
    return refusal.empty() ? http::Response{.body = "{}"} : error(401, refusal);
  }
  if (target.segments == std::vector<std::string>{"rate_limit"}) {
    return accepted_authorizations.contains(header(request, "Authorization"))
               ? http::Response{.body = "{}"}
               : error(401, "Bad credentials");
  }
  if (url.path.ends_with('/') || target.segments.size() < 3) {
    return error(404, "Not Found");
  }
  const bool for_app = target.segments[0] == "app" || target.segments.back() == "installation";
  return for_app ? as_app(request, target) : as_installation(request, target);
}

std::string FakeGitHub::check_jwt(const std::string& authorization) const {
  constexpr std::string_view scheme = "Bearer ";
  if (!authorization.starts_with(scheme) || std::ranges::count(authorization, '.') != 2) {
    return "A JSON web token could not be decoded";
  }
  const std::string token = authorization.substr(scheme.size());
  std::error_code failed;
  const auto decoded =
      jwt::decode(token, jwt::params::algorithms({"RS256"}), failed, jwt::params::verify(false));
  // cpp-jwt judges times by the real clock, so it checks only the signature.
  const auto dot = token.rfind('.');
  if (failed || decoded.header().algo() != jwt::algorithm::RS256 ||
      !jwt::PEMSign<jwt::algo::RS256>::verify(app_public_key_, token.substr(0, dot),
                                              token.substr(dot + 1))
           .first) {
    return "A JSON web token could not be decoded";
  }
  const auto& claims = decoded.payload().create_json_obj();
  const auto issuer = claims.value("iss", nlohmann::json());
  if (issuer.dump() != app_id && issuer != client_id) {
    return "Integration not found";
  }
  const auto seconds = to_timestamp(now()).time_since_epoch().count();
  const auto issued = claims.value("iat", nlohmann::json());
  const auto expires = claims.value("exp", nlohmann::json());
  if (!issued.is_number_integer() || issued > seconds) {
    return "'Issued at' claim ('iat') must be an Integer in the past";
  }
  if (!expires.is_number_integer() || expires <= seconds || expires >= seconds + 600) {
    return "'Expiration time' claim ('exp') must be an Integer in the next ten minutes";
  }
  return "";
}

http::Response FakeGitHub::as_app(const http::Request& request, const Target& target) {
  if (const std::string refusal = check_jwt(header(request, "Authorization")); !refusal.empty()) {
    return error(401, refusal);
  }
  if (auto response = read_job_or_log(target)) {
    return *response;
  }
  const auto& path = target.segments;
  for (const auto& [name, organization] : organizations) {
    const std::string id = std::to_string(organization.installation);
    if (organization.installation == 0) {
      continue;
    }
    if (request.method == "GET" && path == std::vector<std::string>{"orgs", name, "installation"}) {
      ++calls.lookups;
      json::Writer out;
      out.begin_object()
          .key("id")
          .integer(organization.installation)
          .key("permissions")
          .begin_object();
      for (const std::string& permission : permissions) {
        out.key(permission).string("read");
      }
      return {.body = out.end_object().end_object().str()};
    }
    if (request.method == "POST" &&
        path == std::vector<std::string>{"app", "installations", id, "access_tokens"}) {
      // The long form, with every character that it may hold.
      const auto token =
          fmt::format("ghs_{}_{}.a-b_c.{}", app_id, std::string(480, 'x'), ++calls.tokens);
      tokens_["Bearer " + token] = {organization.installation, now()};
      return {.status = 201,
              .body = fmt::format(R"({{"token":"{}","expires_at":"{}"}})", token,
                                  format_timestamp(to_timestamp(now() + 1h)))};
    }
  }
  return error(404, "Not Found");
}

http::Response FakeGitHub::as_installation(const http::Request& request, const Target& target) {
  const std::string authorization = header(request, "Authorization");
  const auto token = tokens_.find(authorization);
  const bool is_live_token = token != tokens_.end() && now() < token->second.issued + 1h &&
                             now() >= token->second.issued + token_warm_up;
  if (!is_live_token && !accepted_authorizations.contains(authorization)) {
    return error(401, "Bad credentials");
  }
  const auto& path = target.segments;
  const auto organization = organizations.find(path[1]);
  if (organization == organizations.end()) {
    return error(404, "Not Found");
  }
  if (is_live_token && token->second.installation != organization->second.installation) {
    return error(403, "Resource not accessible by integration");
  }
  if (request.method != "GET") {
    return change_runners(request, target);
  }
  if (path == std::vector<std::string>{"orgs", path[1], "actions", "runner-groups"}) {
    ++calls.listings;
    return metered(request, list_groups(organization->second, target));
  }
  if (auto listing = list_activity(target)) {
    return metered(request, std::move(*listing));
  }
  return metered(request, read_job_or_log(target).value_or(error(404, "Not Found")));
}

http::Response FakeGitHub::change_runners(const http::Request& request, const Target& target) {
  const auto& path = target.segments;
  const auto actions = std::ranges::find(path, "actions");
  const std::string scope = join({path.begin(), actions}, "/");
  const std::string call = request.method + ' ' + join({actions, path.end()}, "/");
  if (call == "POST actions/runners/registration-token") {
    const auto token = fmt::format("REGISTRATIONTOKEN{}", ++calls.registration_tokens);
    const Timestamp expires = to_timestamp(now() + registration_token_life);
    registration_tokens_[{scope, token}] = expires;
    return {.status = 201,
            .body = fmt::format(R"({{"token":"{}","expires_at":"{}"}})", token,
                                format_timestamp(expires))};
  }
  if (call == "POST actions/runners/generate-jitconfig" && issue) {
    return generate_jit_config(scope, request.body);
  }
  std::vector<Runner>& listed = runners[scope];
  const auto runner = std::ranges::find_if(listed, [&](const Runner& each) {
    return call == fmt::format("DELETE actions/runners/{}", each.id);
  });
  if (runner == listed.end()) {
    return error(404, "Not Found");
  }
  ++calls.removals;
  if (runner->busy) {
    return error(422, "Bad request - the runner is still running a job");
  }
  listed.erase(runner);
  return {.status = 204};
}

void FakeGitHub::admit(const std::string& scope, const std::string& token) {
  registration_tokens_[{scope, token}] = to_timestamp(now() + registration_token_life);
}

bool FakeGitHub::admits(const std::string& scope, const std::string& token) const {
  const auto found = registration_tokens_.find({scope, token});
  return found != registration_tokens_.end() && now() < found->second;
}

http::Response FakeGitHub::list_groups(const Organization& organization,
                                       const Target& target) const {
  const auto repository = form_field(target.query, "visible_to_repository");
  std::vector<Group> visible = organization.groups;
  std::erase_if(visible, [&](const Group& group) {
    return repository &&
           (repository->find('/') != std::string::npos ||
            (group.repositories && !group.repositories->contains(to_lower(*repository))));
  });
  std::vector<std::string> items;
  for (const Group& group : visible) {
    json::Writer out;
    out.begin_object().key("id").integer(std::ssize(items) + 1);
    out.key("name").string(group.name).key("default").boolean(group.is_default);
    out.key("visibility").string(group.repositories ? "selected" : "all");
    out.key("inherited").boolean(group.inherited);
    out.key("allows_public_repositories").boolean(group.allows_public);
    out.key("restricted_to_workflows").boolean(group.restricted_to_workflows);
    items.push_back(out.end_object().str());
  }
  return page_of("runner_groups", items, target);
}

http::Response FakeGitHub::page_of(std::string_view field, const std::vector<std::string>& items,
                                   const Target& target) const {
  const std::size_t size = std::min(number(target.query, "per_page", 30), max_page_size);
  const std::size_t page = number(target.query, "page", 1);
  const auto at = [&](std::size_t index) {
    return items.begin() + static_cast<std::ptrdiff_t>(std::min(index, items.size()));
  };
  http::Response response{.body =
                              fmt::format(R"({{"total_count":{},"{}":[{}]}})", items.size(), field,
                                          join({at((page - 1) * size), at(page * size)}, ","))};
  if (page * size < items.size()) {
    auto query = split(target.query, '&');
    std::erase_if(query, [](const std::string& part) { return part.starts_with("page="); });
    const auto link = [&](std::size_t to) {
      return fmt::format("<{}{}?page={}&{}>", target.origin, target.path, to, join(query, "&"));
    };
    response.headers.emplace_back(
        "Link", fmt::format(R"({}; rel="first", {}; rel="next")", link(1), link(page + 1)));
  }
  return response;
}

http::Response FakeGitHub::metered(const http::Request& request, http::Response response) {
  const std::string authorization = header(request, "Authorization");
  const auto token = tokens_.find(authorization);
  Quota& quota =
      quotas_[token != tokens_.end() ? std::to_string(token->second.installation) : authorization];
  if (now() >= quota.reset) {
    quota = {.reset = to_timestamp(now()) + 1h};
  }
  const auto etag =
      fmt::format("W/\"{:x}\"", std::hash<std::string>()(authorization + response.body));
  if (quota.used >= rate_limit) {
    response = error(403, "API rate limit exceeded");
  } else if (header(request, "If-None-Match") == etag) {
    ++calls.not_modified;
    response = {.status = 304};
  } else {
    ++quota.used;
  }
  response.headers.insert(
      response.headers.end(),
      {{"etag", etag},
       {"x-ratelimit-limit", std::to_string(rate_limit)},
       {"x-ratelimit-remaining", std::to_string(rate_limit - quota.used)},
       {"x-ratelimit-reset", std::to_string(quota.reset.time_since_epoch().count())}});
  return response;
}

}  // namespace autoscaler::test
