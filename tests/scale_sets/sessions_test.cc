// A scale set at GitHub: signing in, its registration, its session and its queue.
#include <csignal>

#include "tests/scale_sets/set_fleet.h"

namespace autoscaler::test {
namespace {

const Names election{"--enable-leader-election", "--leader-election-id=runner-autoscaler"};

TEST_CASE_METHOD(SetFleet, "a token or an App signs in, at any scope") {
  ns.kubectl({"create", "secret", "generic", "app", "--from-literal=github_app_id=4242",
              "--from-literal=github_app_installation_id=1",
              "--from-literal=github_app_private_key=" + app_key().private_key});
  add_set(R"("githubConfigSecret":"app","runnerGroup":"builders")", "by-app");
  add_set(fmt::format(R"("githubConfigUrl":"{}/acme/app/")", github_url), "repository");
  add_set(fmt::format(R"("githubConfigUrl":"{}/enterprises/acme")", github_url), "enterprise");
  serve();

  CHECK(await_session("by-app").group == 2);
  CHECK(await_session("repository").scope == "repos/acme/app");
  CHECK(await_session("enterprise").scope == "enterprises/acme");
  run(1, "by-app");
  run(2, "repository");
  actions.queue({.id = 3, .labels = {"enterprise"}, .enterprise = "acme"});
  await([&] { return !actions.runner_of(3).empty(); });
}

TEST_CASE_METHOD(SetFleet, "a set that cannot work says why, and affects no other") {
  ns.kubectl({"create", "secret", "generic", "revoked", "--from-literal=github_token=old"});
  const std::map<std::string, std::string> causes{
      {R"("githubConfigSecret":"revoked")", "Bad credentials"},
      {R"("githubConfigSecret":"late")", "the Secret late does not exist"},
      {R"("runnerGroup":"Nobody")", "GitHub has no runner group"},
      {R"("githubConfigUrl":"https://127.0.0.1:1/a/b/c")", "githubConfigUrl cannot be used"},
      {R"("githubConfigUrl":"https://127.0.0.1:1/acme")", "cannot sign in"},
      {R"("githubConfigUrl":"https://127.0.0.1:1/other")", "--allow-scope"},
      {R"("vaultConfig":{"type":"azure_key_vault"})", "vaultConfig is not supported"},
      {R"("template":{"spec":{"containers":[{"name":"main"}]}})", "no container named"}};
  std::map<std::string, std::string> names;
  for (const auto& [spec, cause] : causes) {
    add_set(spec, names[cause] = fmt::format("bad-{}", names.size()));
  }
  add_set();
  serve({"--allow-scope=*=acme"});
  run(1);
  for (const auto& [spec, cause] : causes) {
    await_event(cause);
  }
  const std::string late = names.at("the Secret late does not exist");
  CHECK(await_field("autoscalingrunnerset/" + late, ".status.phase", "Pending") == "Pending");
  CHECK(sets.sets.size() == 1);

  ns.kubectl({"create", "secret", "generic", "late", "--from-literal=github_token=PERSONALTOKEN"});
  run(2, late);
  actions.finish(1);
  actions.finish(2);
  ns.kubectl({"delete", "autoscalingrunnersets", "--all", "--wait=false"});
  CHECK(await_field("autoscalingrunnersets", ".items[*].kind", "").empty());
}

TEST_CASE_METHOD(SetFleet, "a set's proxy serves its calls and its runners") {
  ns.kubectl({"create", "secret", "generic", "proxy", "--from-literal=username=ci",
              "--from-literal=password=p@ss word"});
  const std::string proxy =
      R"("proxy":{"https":{"url":"http://127.0.0.1:1","credentialSecretRef":"proxy"})";
  add_set(proxy + '}', "proxied");
  add_set(proxy + R"(,"noProxy":["127.0.0.1",".corp"]})");
  serve();

  const std::string runner = run(1);
  CHECK(ns.kubectl({"get", "secret", runner, "--template={{base64decode .data.https_proxy}}"}) ==
        "http://ci:p%40ss%20word@127.0.0.1:1");
  CHECK_THAT(ns.get(k8s::pod_resource, runner), has("no_proxy") && !has("p%40ss"));
  CHECK_THAT(await_event("cannot sign in"), !has("p%40ss"));
  CHECK(sets.find("proxied") == nullptr);
}

TEST_CASE_METHOD(SetFleet, "--allowed-github-hosts binds a set and its proxy, once it is given") {
  add_set(R"("githubConfigUrl":"https://127.0.0.2:1/acme")", "elsewhere");
  add_set(R"("proxy":{"https":{"url":"http://127.0.0.3:1"}})", "proxied");
  add_set();
  serve({"--allowed-github-hosts=127.0.0.1"});
  await_session();
  await_event("does not name 127.0.0.2");
  await_event("does not name the proxy 127.0.0.3");
}

TEST_CASE_METHOD(SetFleet, "changed labels, names and groups reach GitHub, and restart no runner") {
  add_set(R"("minRunners":1,"runnerScaleSetLabels":["linux"])");
  serve();
  const FakeScaleSets::Set& set = await_session();
  const Names pods_before = await_runners(1);
  CHECK(set.labels == Names{"ci", "linux"});

  edit_set(
      R"("runnerScaleSetName":"build","runnerScaleSetLabels":["gpu"],"runnerGroup":"Builders")");
  await_session("build");
  CHECK(set.labels == Names{"build", "gpu"});
  CHECK(set.group == 2);
  CHECK(Names{run(1, "gpu")} == pods_before);
}

TEST_CASE_METHOD(SetFleet, "a set that GitHub has dropped is Pending, and is registered again") {
  add_set(R"("minRunners":1)");
  serve();
  const std::int64_t id = await_session().id;
  const std::string stale = await_runners(1).front();
  github.fault = [](const http::Request& request) {
    const bool registers = request.method == "POST" && count_of("scalesets?", request.url) > 0;
    return registers ? std::optional(FakeGitHub::error(503, "Unavailable")) : std::nullopt;
  };
  CHECK(await_field(the_set, ".status.phase", "Running") == "Running");
  sets.drop("ci");
  CHECK(await_field(the_set, ".status.phase", "Pending") == "Pending");

  github.fault = nullptr;
  CHECK(await_session().id != id);
  CHECK(run(1) != stale);
  CHECK(await_field(the_set, ".status.phase", "Running") == "Running");
}

TEST_CASE_METHOD(SetFleet, "jobs are acquired, through expired tokens and forgotten sessions") {
  sets.needs_acquiring = sets.repeats_messages = true;
  add_set();
  serve();
  run(1);
  sets.expire_token(await_session());
  run(2);
  CHECK(sets.sessions_opened == 1);
  sets.forget_session(await_session());
  run(3);
  CHECK(sets.sessions_opened == 2);

  await([&] { return sets.find("ci")->events.empty() && sets.find("ci")->news; });
  CHECK(kubelet.created == 3);
  CHECK_THAT(metrics(), has(R"(job_name="build",organization="acme",repository="app"} 3)"));
}

TEST_CASE_METHOD(SetFleet, "a hung runner whose job's end was lost makes way for the next") {
  sets.loses_events = true;
  add_set(R"("maxRunners":1)");
  serve({"--runner-registration-timeout=3s"});
  const std::string hung = run(1);
  await_field("pod/" + hung, ".metadata.labels.runner-autoscaler\\.dev/busy", "true");
  kubelet.hang(hung);
  actions.finish(1);
  sets.forget_session(*sets.find("ci"));
  CHECK(run(2) != hung);
}

TEST_CASE_METHOD(SetFleet, "runners that name a revoked Secret leave by the set's new one") {
  add_set(R"("minRunners":1,"maxRunners":1)");
  serve();
  const std::string old = await_runners(1).front();
  service().stop();
  github.accepted_authorizations = {"Bearer new"};
  ns.kubectl({"create", "secret", "generic", "new", "--from-literal=github_token=new"});
  edit_set(R"("githubConfigSecret":"new")");
  serve();
  await_successor(old);
}

TEST_CASE_METHOD(SetFleet, "a 404 that is not GitHub's own does not pass for a runner's removal") {
  add_set(R"("minRunners":1)");
  serve();
  const Names idle = await_runners(1);
  int removals = 0;
  github.fault = [&](const http::Request& request) {
    const bool removes = request.method == "DELETE" && count_of("/agents/", request.url) > 0;
    removals += removes ? 1 : 0;
    return removes ? std::optional(http::Response{.status = 404}) : std::nullopt;
  };
  edit_set(R"("minRunners":0)");
  await([&] { return removals >= 2; });
  CHECK(kubelet.pods() == idle);
  github.fault = nullptr;
  CHECK(remains().empty());
}

TEST_CASE_METHOD(SetFleet, "statistics that miss an assigned job are fetched again") {
  sets.messages_count_no_jobs = true;
  add_set();
  serve();
  await_session();
  CHECK_FALSE(run(1).empty());
}

TEST_CASE_METHOD(SetFleet, "a job's start is acknowledged only once its pod is marked") {
  add_set();
  serve({"--sync-period=1h"});
  kubelet.set_offline(true);
  actions.queue({.id = 1});
  await([&] { return kubelet.pods().size() == 1 && sets.find("ci")->unacknowledged.empty(); });
  bool is_acknowledged = false;
  github.fault = [&](const http::Request& request) {
    is_acknowledged = is_acknowledged || request.method == "DELETE";
    return std::optional<http::Response>();
  };
  kubelet.set_offline(false);
  await([&] { return is_acknowledged; });
  service().child().signal(SIGKILL);
  github.fault = nullptr;
  CHECK_THAT(ns.get(k8s::pod_resource, kubelet.pods().front()), has("/busy-since"));
  service().child().wait();
}

TEST_CASE_METHOD(SetFleet, "a new leader takes the session, however the last one ended") {
  add_set();
  ServiceProcess& first = serve(election);
  const std::string busy = run(1);
  serve(election);
  CHECK(sets.sessions_opened == 1);

  first.child().signal(GENERATE(SIGTERM, SIGKILL));
  await([&] { return first.child().exit_code().has_value(); });
  run(2);
  CHECK(sets.sessions_opened == 2);
  CHECK(actions.runner_of(1) == busy);

  CHECK(service().stop() == 0);
  CHECK(sets.find("ci")->session.empty());
  CHECK(kubelet.created == 2);
}

TEST_CASE_METHOD(SetFleet, "a set that another listens to is left alone, even when it is deleted") {
  sets.open_session(sets.add({.scope = "orgs/acme", .name = "ci", .labels = {"ci"}}));
  add_set(R"("minRunners":1,"runnerScaleSetLabels":["ours"])");
  serve();
  await_event("another listener holds its session");
  CHECK(sets.find("ci")->labels == Names{"ci"});
  ns.remove(scale_set::set_resource, "ci");
  CHECK(await_field("autoscalingrunnersets", ".items[*].kind", "").empty());
  CHECK(sets.sets_removed == 0);
  CHECK(kubelet.created == 0);
}

}  // namespace
}  // namespace autoscaler::test
