#pragma once

#include "github/actions/runner_groups.h"
#include "github/api_url.h"
#include "tests/support/catch.h"
#include "tests/support/fake_github.h"
#include "tests/support/system.h"
#include "tests/support/test_loop.h"

namespace autoscaler::test {

// GitHub with the App installed on acme and globex, on a simulated clock.
struct GitHubFixture {
  GitHubFixture() {
    github.organizations["acme"] = {1, {{.name = "Default", .is_default = true}}};
    github.organizations["globex"] = {2, {{.name = "Globex"}}};
  }

  static github::AppCredentials app(std::string_view id = FakeGitHub::app_id) {
    return {.id = github::AppId(std::string(id)), .private_key = Secret(app_key().private_key)};
  }

  github::Client& connect(github::Credentials credentials = app()) {
    return loop.make<github::Client>(
        loop, github,
        github::Config{must(github::enterprise_api_root("https://ghe.invalid")), "",
                       std::move(credentials)});
  }

  static github::Repository repository(const std::string& owner = "acme") {
    return {github::Owner(owner), github::RepositoryName("app")};
  }

  TestLoop loop;
  FakeGitHub& github = loop.make<FakeGitHub>(loop, app_key().public_key);
};

}  // namespace autoscaler::test
