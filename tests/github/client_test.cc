#include "github/actions/runners.h"
#include "tests/github/fixture.h"

namespace autoscaler::test {
namespace {

struct ClientFixture : GitHubFixture {
  github::ApiResult<github::GroupListing> list(github::Client& client,
                                               const std::string& owner = "acme",
                                               github::GroupListing previous = {}) {
    return loop.run(list_visible_groups(&client, repository(owner), std::move(previous)));
  }

  void answer_listings_with(const http::Response& response) {
    github.fault = [response](const http::Request& request) {
      return request.url.find("runner-groups") != std::string::npos ? std::optional(response)
                                                                    : std::nullopt;
    };
  }

  // Whether the next listing reaches GitHub.
  bool calls_github(github::Client& client) {
    const int before = github.calls.all;
    static_cast<void>(list(client));
    return github.calls.all > before;
  }
};

TEST_CASE("the API root follows from the product's address") {
  const auto root = [](const char* url) { return must(github::enterprise_api_root(url)).str(); };
  CHECK(root("https://acme.ghe.com") == "https://api.acme.ghe.com/");
  CHECK(root("https://api.acme.ghe.com") == "https://api.acme.ghe.com/");
  CHECK(root("https://github.com/") == "https://api.github.com/");
  CHECK(root("https://git.example") == "https://git.example/api/v3/");
  CHECK(root("http://git.example:8080/api/v3") == "http://git.example:8080/api/v3/");
  CHECK(root("https://eu.api.example") == "https://eu.api.example/");
  CHECK(root("https://notghe.com") == "https://notghe.com/api/v3/");
  CHECK(must(github::api_root("https://proxy.example/github")).str() ==
        "https://proxy.example/github/");
}

TEST_CASE_METHOD(ClientFixture, "an App signs in by its id or its client id") {
  CHECK(list(connect(app())));
  CHECK(list(connect(app(FakeGitHub::client_id))));
  CHECK_THAT(error_of(list(connect(app("1")))), has("Integration not found"));
}

TEST_CASE_METHOD(ClientFixture, "the stand-in refuses a JWT from another key") {
  const TempDir dir;
  run_command({"openssl", "genrsa", "-out", dir / "key", "2048"});
  auto impostor = app();
  impostor.private_key = Secret(file_content(dir / "key"));
  CHECK_THAT(error_of(list(connect(impostor))), has("401"));
}

TEST_CASE_METHOD(ClientFixture, "tokens and passwords are sent as they are") {
  github.accepted_authorizations = {"Bearer ghp_x", "Basic bWU6cHc="};
  CHECK(list(connect(github::FixedCredentials{http::bearer_authorization(Secret("ghp_x"))})));
  CHECK(list(connect(github::FixedCredentials{http::basic_authorization("me", Secret("pw"))})));
  const auto refusal = error_of(list(connect(github::FixedCredentials{Secret("Bearer ghp_bad")})));
  CHECK_THAT(refusal, has("Bad credentials") && !has("ghp_bad"));
}

TEST_CASE_METHOD(ClientFixture, "installation tokens are shared, and renewed before they expire") {
  auto& client = connect();
  const auto concurrent = loop.start(list_visible_groups(&client, repository(), {}));
  for (int minute = 0; minute < 180; minute += 5) {
    REQUIRE(list(client));
    loop.advance(5min);
  }
  CHECK(loop.finish(concurrent));
  CHECK(github.calls.unauthorized == 0);
  CHECK(github.calls.tokens == 4);
  CHECK(github.calls.lookups == 1);

  loop.advance(2h);
  CHECK(list(client));
  CHECK(github.calls.unauthorized == 0);
}

TEST_CASE_METHOD(ClientFixture, "a revoked token is replaced, and a brand-new one is retried") {
  auto& client = connect();
  github.token_warm_up = 1s;
  CHECK(list(client));
  CHECK(github.calls.tokens == 1);
  loop.advance(1min);
  github.revoke_tokens();
  CHECK(list(client));
  CHECK(github.calls.tokens == 2);
}

TEST_CASE_METHOD(ClientFixture, "the JWT follows GitHub's clock when ours is wrong") {
  github.clock_lead = GENERATE(Duration(20min), Duration(-20min));
  auto& client = connect();
  CHECK(list(client));
  loop.advance(55min);
  CHECK(list(client));
  CHECK(github.calls.unauthorized == 1);
}

TEST_CASE_METHOD(ClientFixture, "the installation is found for each owner") {
  auto credentials = app();
  credentials.installation = github::InstallationId(1);
  auto& client = connect(credentials);
  CHECK(list(client));
  CHECK(github.calls.lookups == 0);

  CHECK(must(list(client, "globex")).groups().at(0).name.str() == "Globex");
  CHECK(list(client, "GLOBEX"));
  CHECK(github.calls.lookups == 1);
  CHECK(error_of(list(client, "initech")) == "the App is not installed on initech");

  loop.advance(1min);
  github.organizations["globex"].installation = 3;
  CHECK(list(client, "globex"));
}

TEST_CASE_METHOD(ClientFixture, "pages are followed, and revalidated one by one") {
  auto& groups = github.organizations["acme"].groups;
  for (int i = 0; i < 249; ++i) {
    groups.push_back({.name = std::to_string(i)});
  }
  groups.push_back({.name = "hidden", .repositories = {{"other"}}});
  auto& client = connect();
  const auto first = must(list(client));
  CHECK(first.groups().size() == 250);

  groups.at(249).name = "renamed";
  const auto second = must(list(client, "acme", first));
  CHECK(second.groups().size() == 250);
  CHECK(second.groups().back().name.str() == "renamed");
  CHECK(github.calls.listings == 6);
  CHECK(github.calls.not_modified == 2);
}

TEST_CASE_METHOD(ClientFixture, "redirects and links never take credentials to another host") {
  auto& client = connect();
  github.fault = [](const http::Request& request) -> std::optional<http::Response> {
    if (request.url.find("/orgs/old/") == std::string::npos) {
      return std::nullopt;
    }
    std::string moved = request.url;
    return http::Response{301, {{"Location", moved.replace(moved.find("old"), 3, "acme")}}};
  };
  CHECK(list(client, "old"));

  answer_listings_with({302, {{"Location", "https://other.invalid/"}}});
  CHECK_THAT(error_of(list(client)), has("credentials go only to https://ghe.invalid"));
  answer_listings_with({307, {{"Location", "runner-groups"}}});
  CHECK_THAT(error_of(list(client)), has("307"));
}

TEST_CASE_METHOD(ClientFixture,
                 "an exhausted rate limit stops one installation's calls until its reset") {
  github.rate_limit = 2;
  github.clock_lead = 20s;
  auto& client = connect();
  CHECK(list(client));
  CHECK(list(client));
  CHECK_THAT(error_of(list(client)), has("no such call for another 3600 s"));
  CHECK(list(client, "globex"));
  loop.advance(59min);
  const int listings = github.calls.listings;
  CHECK_FALSE(list(client));
  CHECK(github.calls.listings == listings);
  loop.advance(1min);
  CHECK(list(client));
}

TEST_CASE_METHOD(ClientFixture, "a secondary rate limit is waited out") {
  auto& client = connect();
  const int status = GENERATE(403, 429);
  std::vector<Duration> waits{1min, 2min, 4min};
  http::Headers headers;
  if (GENERATE(true, false)) {
    headers = {{"Retry-After", "7"}};
    waits = {7s, 7s};
  }
  answer_listings_with(
      FakeGitHub::error(status, "You have exceeded a secondary rate limit", headers));
  for (const Duration wait : waits) {
    CHECK(calls_github(client));
    loop.advance(wait - 1s);
    CHECK_FALSE(calls_github(client));
    loop.advance(1s);
  }
}

TEST_CASE_METHOD(ClientFixture, "a missing permission is named, and is not a rate limit") {
  auto& client = connect();
  answer_listings_with(FakeGitHub::error(
      403, "Resource not accessible by integration",
      {{"X-Accepted-GitHub-Permissions", "organization_self_hosted_runners=read"}}));
  CHECK_THAT(error_of(list(client)), has("it needs organization_self_hosted_runners=read"));
  CHECK(calls_github(client));
}

TEST_CASE_METHOD(ClientFixture,
                 "background calls take a quarter of the limit, and leave the last quarter") {
  github.rate_limit = 400;
  auto& client = connect();
  const auto calls_allowed = [&](github::Urgency urgency, int tries = 500) {
    int made = 0;
    while (made < tries &&
           loop.run(client.call(
               github::Owner("acme"),
               {.url = client.url("orgs/acme/actions/runner-groups"), .urgency = urgency}))) {
      ++made;
    }
    return made;
  };
  CHECK(calls_allowed(github::Urgency::spare) == 50);
  CHECK(calls_allowed(github::Urgency::replay) == 25);
  CHECK(calls_allowed(github::Urgency::renewal) == 25);
  CHECK(calls_allowed(github::Urgency::routing) == 300);

  loop.advance(1h);
  CHECK(calls_allowed(github::Urgency::routing, 290) == 290);
  CHECK(calls_allowed(github::Urgency::renewal) == 10);

  loop.advance(1h);
  github.rate_limit = 5000;
  CHECK(calls_allowed(github::Urgency::renewal) == 250);
  loop.advance(1min);
  CHECK(calls_allowed(github::Urgency::renewal) == 250);
}

TEST_CASE("a new hour restores the background share, even if it seems to come early") {
  github::RateLimit limit;
  const MonoTime now{24h};
  const auto observe = [&](const char* reset, github::Urgency urgency) {
    limit.observe({200,
                   {{"X-RateLimit-Limit", "4"},
                    {"X-RateLimit-Remaining", "3"},
                    {"X-RateLimit-Reset", reset}}},
                  urgency, now, {});
  };
  observe("1", github::Urgency::renewal);
  CHECK(limit.wait(github::Urgency::renewal, now) == 1s);
  observe("3601", github::Urgency::routing);
  CHECK(limit.wait(github::Urgency::renewal, now) == 0s);
}

TEST_CASE_METHOD(ClientFixture, "behind a proxy, a link gives only its query") {
  auto& client = connect();
  std::vector<std::string> urls;
  std::string last_link;
  github.fault = [&](const http::Request& request) -> std::optional<http::Response> {
    if (request.url.find("runner-groups") == std::string::npos) {
      return std::nullopt;
    }
    urls.push_back(request.url);
    const std::string link = request.url.ends_with("?page=2") ? last_link : "page=2";
    return http::Response{200,
                          {{"Link", link.empty() ? ""
                                                 : R"(<https://api.github.com/organizations/9/x?)" +
                                                       link + R"(>; rel="next")"}},
                          R"({"runner_groups":[{"name":"a"}]})"};
  };
  CHECK(must(list(client)).groups().size() == 2);
  CHECK(urls.back() == "https://ghe.invalid/api/v3/orgs/acme/actions/runner-groups?page=2");

  last_link = "page=2";
  CHECK_THAT(error_of(list(client)), has("but itself"));
  last_link = "page=1";
  CHECK_THAT(error_of(list(client)), has("links back"));
  CHECK(urls.size() == 7);
}

TEST_CASE_METHOD(ClientFixture, "a sign-in page never passes for a removal") {
  const std::string page = GENERATE("/login", "/api/v3/login");
  const int status = GENERATE(200, 404, 422);
  github.fault = [&](const http::Request& request) -> std::optional<http::Response> {
    if (request.method != "DELETE") {
      return std::nullopt;
    }
    return request.url.ends_with(page) ? http::Response{.status = status, .body = "<html>"}
                                       : http::Response{302, {{"Location", page}}};
  };
  CHECK_FALSE(loop.run(remove_runner(&connect(), github::Owner("acme"), github::RunnerId(1))));
}

TEST_CASE_METHOD(ClientFixture,
                 "a flood of calls keeps under both secondary limits, and none is lost") {
  auto& client = connect();
  REQUIRE(list(client));
  github.latency = 200ms;
  std::vector<std::shared_ptr<std::optional<github::ApiResult<github::GroupListing>>>> calls(1200);
  std::ranges::generate(calls,
                        [&] { return loop.start(list_visible_groups(&client, repository(), {})); });
  loop.advance(59s);
  CHECK(github.calls.listings == 1 + 875);  // The first told of the limit.
  // A runner's token need not wait for them.
  const MonoTime asked = loop->now();
  CHECK(loop.run(fetch_registration_token(&client, github::Owner("acme"))));
  CHECK(loop->now() - asked == 200ms);
  for (const auto& call : calls) {
    REQUIRE(loop.finish(call));
  }
  CHECK(github.calls.most_at_once == 31);
}

TEST_CASE_METHOD(ClientFixture,
                 "registration tokens are charged to the limit that each reply names") {
  auto& client = connect();
  const std::string resource = GENERATE("core", "actions_runner_registration");
  github.fault = [&](const http::Request& request) {
    return request.url.ends_with("registration-token")
               ? std::optional(FakeGitHub::error(403, "API rate limit exceeded",
                                                 {{"X-RateLimit-Resource", resource},
                                                  {"X-RateLimit-Limit", "5000"},
                                                  {"X-RateLimit-Remaining", "0"}}))
               : std::nullopt;
  };
  CHECK_FALSE(loop.run(fetch_registration_token(&client, github::Owner("acme"))));
  CHECK(calls_github(client) == (resource != "core"));
}

TEST_CASE_METHOD(ClientFixture,
                 "new credentials apply at once, and calls under the old ones end well") {
  github.accepted_authorizations = {"Bearer new"};
  github.latency = 1s;
  auto& client = connect();
  const auto under_way = loop.start(list_visible_groups(&client, repository(), {}));
  loop.advance(1500ms);
  client.reconfigure({.credentials = github::FixedCredentials{Secret("Bearer old")}});
  CHECK(loop.finish(under_way));
  CHECK_FALSE(list(client));
  CHECK_THAT(client.refusal(), has("Bad credentials"));
  client.reconfigure({.credentials = github::FixedCredentials{Secret("Bearer new")}});
  CHECK(list(client));
  CHECK(client.refusal().empty());
}

TEST_CASE("runners register at github.com, unless the API plainly belongs to another site") {
  const auto site = [](const char* url) {
    return github::runner_url(must(github::api_root(url)), "", false);
  };
  CHECK(site("https://api.github.com") == "https://github.com/");
  CHECK(site("https://api.corp.example") == "https://github.com/");
  CHECK(site("https://api.acme.ghe.com") == "https://acme.ghe.com/");
  CHECK(site("https://git.example/api/v3") == "https://git.example/");
  CHECK(github::runner_url(must(github::enterprise_api_root("https://github.com")), "https://x",
                           true) == "https://github.com/");
}

}  // namespace
}  // namespace autoscaler::test
