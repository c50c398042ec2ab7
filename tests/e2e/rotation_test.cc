#include <filesystem>

#include "tests/e2e/scenario.h"

namespace autoscaler::test {
namespace {

// Its one pool is polled, so GitHub is called all the time.
struct Rotation : Scenario {
  Rotation() {
    ns.add_pool({});
    ns.patch_hra_spec("ci", R"("metrics":[{"type":"PercentageRunnersBusy"}])");
    options.flags.emplace_back("--sync-period=200ms");
    options.environment.erase("GITHUB_APP_ID");
    options.environment.erase("GITHUB_APP_PRIVATE_KEY");
    github.accepted_authorizations = {"Bearer first", "Bearer second"};
  }

  bool comes_to_use(const std::string& token) {
    github.calls.authorizations.clear();
    return loop.eventually([&] {
      return std::ranges::any_of(github.calls.authorizations, [&](const std::string& each) {
        return each.starts_with("Bearer " + token);
      });
    });
  }

  // It looks for the running service where that listens.
  Ran doctor() {
    auto beside = options;
    beside.flags.push_back(fmt::format("--metrics-addr=:{}", port_of(service().metrics_url())));
    return run({"doctor"}, beside);
  }

  ServiceProcess::Options options = with_github({default_group});
};

TEST_CASE_METHOD(Rotation,
                 "a token's file applies without a restart, and a broken one is reported") {
  options.environment["GITHUB_TOKEN"] = files.write("token", "first\n");
  start(options);
  CHECK(comes_to_use("first"));
  files.write("token", "second\r\n");
  CHECK(comes_to_use("second"));
  CHECK_THAT(doctor().output, has("ok       service:"));

  files.write("token", "two words");
  service().await_log("cannot reload");
  CHECK(comes_to_use("second"));
  CHECK_THAT(service().get(service().metrics_url() + "/status").body,
             has("cannot be reloaded") && !has("two words"));
}

TEST_CASE_METHOD(Rotation, "a mounted Secret may gain, change and lose its keys") {
  std::filesystem::create_directory(files / "secret");
  options.flags.push_back("--github-secret-dir=" + files / "secret");
  start(options);
  service().await_log("there are no GitHub credentials");

  files.write("secret/github_app_id", std::string(FakeGitHub::app_id));
  files.write("secret/github_app_private_key", app_key().private_key);
  CHECK(comes_to_use("ghs_"));
  files.write("secret/github_token", "first");
  CHECK(comes_to_use("first"));
  std::filesystem::remove(files / "secret/github_token");
  CHECK(comes_to_use("ghs_"));
}

TEST_CASE_METHOD(Rotation, "doctor fails while the running service is refused") {
  options.environment["GITHUB_TOKEN"] = "first";
  start(options);
  CHECK(comes_to_use("first"));
  github.accepted_authorizations.erase("Bearer first");
  service().await_log("Bad credentials");

  options.environment["GITHUB_TOKEN"] = "second";
  const Ran ran = doctor();
  CHECK(ran.exit_code == 1);
  CHECK_THAT(ran.output, has("the running service: its credentials are refused"));
}

TEST_CASE_METHOD(Scenario, "a webhook's secret that is given as a path applies without a restart") {
  start({.environment = {{"GITHUB_WEBHOOK_SECRET_TOKEN", files.write("secret", "old")}}});
  CHECK(service().deliver({}).status == 401);
  files.write("secret", std::string(webhook_secret));
  service().await_log("reloaded");
  CHECK(service().deliver({}).status == 200);

  files.write("secret", "");
  service().await_log("the file is empty");
  http::Request unsigned_delivery = signed_delivery(service().webhook_url(), "{}");
  remove_header(unsigned_delivery, "X-Hub-Signature-256");
  CHECK(service().send(unsigned_delivery).status == 401);
}

}  // namespace
}  // namespace autoscaler::test
