#include <csignal>

#include "tests/gitlab/site.h"

namespace autoscaler::test {
namespace {

const std::string multi_child = "gitlab-mrunner-ci";

TEST_CASE_METHOD(GitLabSite,
                 "a user's own token is served without a call to GitLab, and follows its Secret") {
  set_secret("own", {{"token", "\xEF\xBB\xBFglrt-SECRET1\r\n"}});
  add_runner(R"("authentication":{"token":{"secret_key_ref":{"name":"own"}}},"concurrent":20)");
  serve();
  await_ready();
  CHECK_THAT(stored("config.toml"),
             has("token = \"glrt-SECRET1\"\n") && has("concurrent = 20") && !has("limit"));
  CHECK(stored("authentication-token-ci") == "glrt-SECRET1");
  CHECK(stored("ca.crt") == certificate);
  CHECK(field("serviceaccount/gitlab-runner-ci", ".metadata.ownerReferences[0].kind") == "Runner");
  CHECK(field("rolebinding/gitlab-runner-ci", ".roleRef.name") ==
        "gitlab-runner-operator-executor");

  set_secret("own", {{"token", "glrt-SECRET2"}});
  await_config("glrt-SECRET2");
  ns.remove(k8s::secret_resource, "own");
  CHECK(await_failure("AuthFailed") == "the Secret own does not exist");
  CHECK_THAT(stored("config.toml"), has("glrt-SECRET2"));
  ns.kubectl({"delete", runner});
  CHECK(gitlab.calls.empty());
}

TEST_CASE_METHOD(
    GitLabSite, "a managed runner is created once, updated in place, and deleted with its object") {
  add_runner(managed(R"("tag_list":["a"],"paused":true)", "maintainer"));
  serve();
  // Every write of the status meets a newer version.
  for (int edits = 0; edits < 20; ++edits) {
    ns.call(
        "PATCH",
        fmt::format("/apis/gitlab.k8s.alekc.dev/v1beta2/namespaces/{}/runners/ci", ns.name().str()),
        fmt::format(R"({{"metadata":{{"labels":{{"edit":"{}"}}}}}})", edits));
  }
  await_ready();
  CHECK(field(runner, ".status.runner_id") == "101");
  CHECK(stored("authentication-token-ci") == gitlab.runners.at(101).token);
  await_verifications(1);
  CHECK(gitlab.runners.at(101).managers ==
        std::set{
            field("deployment/gitlab-runner-ci", ".spec.template.metadata.annotations.system-id")});

  edit(R"("authentication":{"create_options":{"tag_list":["b"],"paused":null}})");
  await_ready();
  CHECK_THAT(json::Text(gitlab.runners.at(101).options).str(),
             has(R"("paused":false)") && has(R"("tag_list":["b"])"));

  const std::string versions = field("secrets,deployments,runners.gitlab.k8s.alekc.dev",
                                     ".items[*].metadata.resourceVersion");
  await_verifications(2);
  CHECK(field("secrets,deployments,runners.gitlab.k8s.alekc.dev",
              ".items[*].metadata.resourceVersion") == versions);

  ns.kubectl({"delete", runner, "--wait=false"});
  CHECK(await_field(runner, ".metadata.name", "").empty());
  CHECK(gitlab.runners.empty());
  CHECK(gitlab.count("POST user/runners") == 1);
}

TEST_CASE_METHOD(GitLabSite,
                 "a runner that cannot be updated gets a successor first, and goes after its job") {
  add_runner(managed(R"("tag_list":["a"])"));
  serve();
  start_manager();
  const std::string job = start_job(GENERATE(as<std::string>(), "ci", ""), 101);
  edit(R"("authentication":{"create_options":{"tag_list":["b"]}})");
  await([&] {
    return status().find("the runner 101 is deleted once the job in") != std::string::npos;
  });
  CHECK(gitlab.runners.size() == 2);
  CHECK_THAT(stored("config.toml"),
             has(gitlab.runners.at(102).token) && !has(gitlab.runners.at(101).token));

  CHECK(service().stop() == 0);
  serve();
  start_job("ci", 102);
  end_pod(job);
  await([&] { return !gitlab.runners.contains(101); });
  CHECK(gitlab.runners.size() == 1);
}

TEST_CASE_METHOD(
    GitLabSite,
    "sound entries are served beside broken ones, and a removed one's runner is deleted") {
  add_multi_runner({{"runner 1", managed()},
                    {"no-key", managed("", "missing")},
                    {"no-tags", managed(R"("run_untagged":false)")},
                    {"z", managed()}});
  serve();
  await([&] { return gitlab.runners.size() == 2 && gitlab.count("POST user/runners") >= 4; });
  CHECK_THAT(await_failure("AuthFailed", multi_runner),
             has(R"(entry "no-key": the Secret gitlab has no key missing)") &&
                 has("Tags list can not be empty"));
  CHECK_THAT(stored("config.toml", multi_child),
             has(R"(name = "runner 1")") && has(R"(name = "z")") && !has("no-"));
  CHECK(field("deployment/" + multi_child, ".spec.replicas") == "1");
  CHECK(gitlab.runners.size() == 2);

  gitlab.outage = http::Response{503};
  set_entries({{"runner 1", managed()}});
  await_event("the runner 102 is still at GitLab");
  await([&] { return gitlab.count("DELETE runners") > 1; });
  gitlab.outage.reset();
  await_ready(multi_runner);
  await([&] { return gitlab.runners.size() == 1; });
  CHECK(field(multi_runner, ".status.runner_ids") == R"({"runner 1":101})");
}

TEST_CASE_METHOD(GitLabSite, "a short-lived token is reset in time, and its runner stays") {
  gitlab.token_life = 8s;
  add_runner(managed());
  serve();
  await([&] { return gitlab.count("POST runners/reset_authentication_token") == 1; });
  CHECK_THAT(await_config(gitlab.runners.at(101).token), !has("token_expires_at"));
  const std::string expires = format_timestamp(gitlab.runners.at(101).expires.value());
  CHECK(await_field(runner, ".status.token_expires_at", expires) == expires);
  CHECK(gitlab.count("POST user/runners") == 1);
  CHECK(field("deployment/gitlab-runner-ci", ".metadata.generation") == "1");
}

TEST_CASE_METHOD(GitLabSite,
                 "a revoked token is noticed, and renewed or replaced as the access token allows") {
  add_multi_runner(
      {{"a", managed("", "maintainer")}, {"b", managed()}, {"c", managed("", "maintainer")}});
  serve();
  await_ready(multi_runner);
  gitlab.runners.at(101).token = gitlab.runners.at(102).token = "revoked";
  gitlab.runners.erase(103);
  await([&] { return gitlab.runners.contains(105); });
  await_config(gitlab.runners.at(105).token, multi_child);
  CHECK_THAT(await_config(gitlab.runners.at(101).token, multi_child),
             has(gitlab.runners.at(104).token));
  CHECK_THAT(await_event("RunnerMayBeOrphaned"),
             has("the runner 102 at " + url + " has no token that works") &&
                 !has("the runner 103 at " + url + " has no"));
}

TEST_CASE_METHOD(GitLabSite,
                 "a GitLab that is down, rate-limited or behind a firewall removes nothing") {
  add_runner(managed("", "maintainer"));
  serve();
  await_ready();
  const std::string config = stored("config.toml");
  const std::string echo = R"({"message":"bad token )" + gitlab.runners.at(101).token + "\"}";
  for (const http::Response& outage : {http::Response{500, {}, echo},
                                       {429, {{"Retry-After", "1"}}, "Retry later"},
                                       {403, {}, "<html>Blocked</html>"}}) {
    gitlab.outage = outage;
    await_event(fmt::format("GitLab answered {}", outage.status));
    await_verifications(outage.status == 403 ? 2 : 0);
  }
  CHECK(field(runner, ".status.ready") == "true");
  CHECK(stored("config.toml") == config);
  CHECK(std::ssize(gitlab.calls) == gitlab.count("POST runners/verify") + 1);

  ns.kubectl({"delete", runner, "--wait=false"});
  await_event("is still at GitLab");
  gitlab.outage.reset();
  CHECK(await_field(runner, ".metadata.name", "").empty());
  CHECK(gitlab.runners.empty());
}

TEST_CASE_METHOD(GitLabSite,
                 "a token whose write fails is stored later, or its runner is deleted") {
  gitlab.holds_creations = true;
  add_runner(managed());
  serve();
  await([&] { return gitlab.runners.size() == 1; });
  CHECK_THAT(stored("runner-autoscaler.json"), has(R"("intents":{"ci":)"));
  ns.patch(k8s::secret_resource, "gitlab-runner-ci", R"({"immutable":true})");
  gitlab.holds_creations = false;
  CHECK_THAT(await_failure("ConfigSecretFailed"), has("immutable"));

  if (GENERATE(true, false)) {
    ns.remove(k8s::secret_resource, "gitlab-runner-ci");
    await_config(gitlab.runners.at(101).token);
    await_ready();
  } else {
    CHECK(service().stop() == 0);
    CHECK(gitlab.runners.empty());
  }
  CHECK(gitlab.count("POST user/runners") == 1);
}

TEST_CASE_METHOD(GitLabSite, "the runner that a crash orphans is named in an Event") {
  gitlab.holds_creations = true;
  add_runner(managed(R"("description":"builds")"));
  serve();
  await([&] { return gitlab.runners.size() == 1; });
  service().child().signal(SIGKILL);
  service().child().wait();
  gitlab.holds_creations = false;
  serve();
  CHECK_THAT(
      await_event("RunnerMayBeOrphaned"),
      has(R"(a runner for \"ci\", described as \"builds\", may have been created at )" + url));
  await_ready();
  CHECK(gitlab.runners.size() == 2);
}

TEST_CASE_METHOD(
    GitLabSite,
    "one pool's slow GitLab holds up no other, and one that is not there orphans nothing") {
  gitlab.holds_creations = true;
  add_runner(managed(), "", "slow");
  add_runner(managed() + R"(,"gitlab_instance_url":"https://127.0.0.1:1")", "", "down");
  serve();
  await([&] { return gitlab.runners.size() == 1; });
  add_runner(R"("authentication":{"token":{"value":"glrt-own"}})");
  await_ready();
  CHECK_THAT(await_event("no answer from GitLab at https://127.0.0.1:1"),
             !has("RunnerMayBeOrphaned"));
}

TEST_CASE_METHOD(
    GitLabSite,
    "GitLab is reached through the manager's proxy, and only at the hosts that are allowed") {
  auto& proxy = loop.make<Relay>(loop, std::uint16_t{0});
  set_secret("env",
             {{"https_proxy", fmt::format("http://user:SECRET@localhost:{}\n", proxy.port())}});
  add_runner(managed(), R"("runner-autoscaler.dev/env-from":"env")");
  serve({"--allowed-gitlab-hosts=gitlab.test"});
  CHECK_THAT(await_failure("AuthFailed"), has("--allowed-gitlab-hosts does not name 127.0.0.1") &&
                                              has("does not name localhost"));
  CHECK(service().stop() == 0);
  CHECK(gitlab.calls.empty());

  serve({"--allowed-gitlab-hosts=127.0.0.1,localhost"});
  await_ready();
  CHECK(proxy.destinations().at(0) == port_of(url));
}

}  // namespace
}  // namespace autoscaler::test
