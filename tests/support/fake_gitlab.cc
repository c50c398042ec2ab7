#include "tests/support/fake_gitlab.h"

#include "common/text.h"

namespace autoscaler::test {
namespace {

using json::Object;

http::Response reply(int status, const Object& body) {
  return {status, {{"Content-Type", "application/json"}}, json::Text(body).str()};
}

http::Response with_token(int status, std::optional<std::int64_t> id,
                          const FakeGitLab::Runner& runner) {
  Object body{{"token", runner.token},
              {"token_expires_at",
               runner.expires ? json::Text(format_timestamp(*runner.expires)) : json::Text()}};
  if (id) {
    body["id"] = *id;
  }
  return reply(status, body);
}

}  // namespace

Task<http::Response> FakeGitLab::handle(http::Request request) {
  const std::string root = "/gitlab/api/v4/";
  if (!request.url.starts_with(root)) {
    co_return http::Response{404, {}, "<html>Not found</html>"};
  }
  const std::string call = request.method + ' ' + request.url.substr(root.size());
  calls.push_back(call);
  const auto body = json::Document::parse(request.body);
  if (outage || !body) {
    co_return outage.value_or(reply(400, {{"error", "Invalid JSON format"}}));
  }
  http::Response response =
      respond(call, std::string(http::find_header(request.headers, "PRIVATE-TOKEN").value_or("")),
              body->root());
  while (holds_creations && call == "POST user/runners") {
    co_await loop_.sleep(10ms);
  }
  co_return response;
}

http::Response FakeGitLab::respond(const std::string& call, const std::string& access,
                                   json::Value body) {
  if (call == "POST runners/verify" || call == "POST runners/reset_authentication_token" ||
      call == "DELETE runners") {
    return by_token(call, body);
  }
  if (access != creator && access != maintainer) {
    return reply(401, {{"message", "401 Unauthorized"}});
  }
  if (call == "POST user/runners") {
    return create(body);
  }
  return access == maintainer
             ? by_id(call, body)
             : reply(403, {{"error", "insufficient_scope"}, {"scope", "manage_runner api"}});
}

http::Response FakeGitLab::create(json::Value body) {
  if (body["run_untagged"].boolean() == false && body["tag_list"].items().empty()) {
    return reply(
        400,
        {{"message",
          json::Array{
              "Tags list can not be empty when runner is not allowed to pick untagged jobs"}}});
  }
  const std::int64_t id = add(json::object_of(body));
  return with_token(201, id, runners[id]);
}

http::Response FakeGitLab::by_token(const std::string& call, json::Value body) {
  const auto found = std::ranges::find(runners, body["token"].text(),
                                       [](const auto& each) { return each.second.token; });
  if (found == runners.end() ||
      (found->second.expires && loop_.timestamp() >= *found->second.expires)) {
    return reply(403, {{"message", "403 Forbidden"}});
  }
  if (call == "DELETE runners") {
    runners.erase(found);
    return {204};
  }
  if (call == "POST runners/verify") {
    found->second.managers.insert(body["system_id"].text());
    return with_token(200, found->first, found->second);
  }
  issue_token(found->second);
  return with_token(201, std::nullopt, found->second);
}

http::Response FakeGitLab::by_id(const std::string& call, json::Value body) {
  const auto found = runners.find(parse_integer(split(call, '/').at(1)).value_or(0));
  if (found == runners.end()) {
    return reply(404, {{"message", "404 Runner Not Found"}});
  }
  if (call.starts_with("DELETE")) {
    runners.erase(found);
    return {204};
  }
  if (call.starts_with("PUT")) {
    for (const auto& [name, value] : body.members()) {
      found->second.options[std::string(name)] = value;
    }
    return reply(200, {{"id", found->first}});
  }
  issue_token(found->second);
  return with_token(201, std::nullopt, found->second);
}

std::int64_t FakeGitLab::add(Object options) {
  Runner& runner = runners[++last_id_] = {.options = std::move(options)};
  issue_token(runner);
  return last_id_;
}

void FakeGitLab::issue_token(Runner& runner) {
  runner.token = fmt::format("glrt-{:05}abcdSECRET", ++last_token_);
  runner.expires = token_life ? std::optional(loop_.timestamp() + *token_life) : std::nullopt;
}

}  // namespace autoscaler::test
