#include "common/formats/base64.h"
#include "tests/e2e/scenario.h"
#include "tests/health/views.h"

namespace autoscaler::test {
namespace {

const std::string busy_metric = R"({"type":"PercentageRunnersBusy"})";
const std::string queue_metric =
    R"({"type":"TotalNumberOfQueuedAndInProgressWorkflowRuns","repositoryNames":["app"]})";

struct Polling : Scenario {
  Polling() {
    options.flags.emplace_back("--sync-period=200ms");
    github.organizations["globex"] = {2};
    github.accepted_authorizations = {"Bearer replace-me", "Bearer rotated"};
  }

  // It has no webhook trigger.
  void add_polled(const PoolSpec& pool, const std::string& metrics, int replicas = 0) {
    ns.add_pool(pool);
    ns.patch_hra_spec(pool.name, R"("scaleUpTriggers":null,"metrics":[)" + metrics + ']');
    ns.patch(pool.kind == kinds::runner_set ? summerwind::runner_set_resource
                                            : summerwind::deployment_resource,
             pool.name, fmt::format(R"({{"spec":{{"replicas":{}}}}})", replicas));
  }

  void add_runner(const std::string& name, bool busy, const std::string& pool = "ci") {
    ns.add_pod(name, pool);
    github.runners["orgs/acme"].push_back({name, busy});
  }

  // Waits until `counter` has risen by this much.
  void await_more(const std::function<std::int64_t()>& counter, int more = 3) {
    const std::int64_t before = counter();
    REQUIRE(loop.eventually([&] { return counter() >= before + more; }));
  }
  void await_failed_polls() {
    await_more([&] { return service().metric("failed_polls_total"); });
  }

  void set_secret(const std::string& key, const std::string& value) {
    ns.patch(k8s::secret_resource, "globex-github",
             fmt::format(R"({{"data":{{"{}":"{}"}}}})", key, encode_base64(value)));
  }

  ServiceProcess::Options options = with_github({default_group});
};

TEST_CASE_METHOD(Polling,
                 "an approved job in a waiting run counts, and the unapproved one does not",
                 "[e2e]") {
  add_polled({}, queue_metric);
  github.runs[1] = {
      .status = "waiting",
      .jobs = {{.id = 1}, {.action = "waiting", .id = 2}, {.id = 3, .labels = {"gpu"}}}};
  start(options);
  CHECK(ns.await_replicas(1) == 1);
  github.runs[1].status = "completed";
  CHECK(ns.await_replicas(0) == 0);
}

TEST_CASE_METHOD(Polling, "dead pods and another cluster's runners do not keep a pool large",
                 "[e2e]") {
  add_polled({.min = 1}, busy_metric, 5);
  for (int i = 0; i < 5; ++i) {
    add_runner(fmt::format("ci-idle-{}", i), false);
    github.runners["orgs/acme"].push_back({fmt::format("ci-x7k2p-0000{}", i), true});
  }
  for (const std::string pod : {"ci-dead-1", "ci-dead-2"}) {
    add_runner(pod, true);
    ns.patch(k8s::pod_resource, pod,
             R"({"metadata":{"finalizers":["actions.summerwind.dev/runner-pod"],
        "annotations":{"actions-runner/unregistration-failure-message":"it is running a job"}}})");
    ns.patch(k8s::pod_resource, pod + "/status",
             R"({"status":{"phase":"Running","containerStatuses":
        [{"name":"runner","state":{"terminated":{"exitCode":0}}}]}})");
    ns.remove(k8s::pod_resource, pod);
  }
  start(options);
  CHECK(ns.await_replicas(1) == 1);
  CHECK_THAT(service().await_log(R"("to":"3")"), has("0 of 5 runners are busy"));
}

TEST_CASE_METHOD(Polling,
                 "the pull-metrics example starts from zero by its jobs, and grows by its runners",
                 "[e2e]") {
  ns.apply_example("pull-metrics");
  github.runs[1] = {.repository = "acme/site",
                    .jobs = jobs(2, {.labels = {"self-hosted", "polled"}})};
  start(options);
  CHECK(ns.await_replicas(2, "polled") == 2);
  // One of its runners has a pod, and the other as yet only a Runner.
  add_runner("polled-a", true, "polled");
  github.runners["orgs/acme"].push_back({"polled-b", true});
  ns.call(
      "POST", summerwind::runner_resource.collection_path(ns.name()),
      R"({"apiVersion":"actions.summerwind.dev/v1alpha1","kind":"Runner","spec":{"organization":"acme"},
              "metadata":{"name":"polled-b","labels":{"runner-deployment-name":"polled"}}})");
  CHECK(ns.await_replicas(4, "polled") == 4);
}

TEST_CASE_METHOD(Polling, "every view tells of a pool whose polled jobs exceed its maximum") {
  add_polled({.max = 2}, queue_metric);
  github.runs[1] = {.jobs = jobs(3)};
  start(options);
  CHECK_THAT(check_every_view(*this, options, "Full", {}), has("maxReplicas of 2"));
}

TEST_CASE_METHOD(Polling, "pools of one scope share one listing", "[e2e]") {
  add_polled({.name = "a"}, busy_metric + ',' + queue_metric);
  add_polled({.name = "b", .labels = {"gpu"}}, busy_metric + ',' + queue_metric);
  add_polled({.name = "set", .kind = kinds::runner_set}, busy_metric, 1);
  ns.add_pod("set-x7k2p-0", "set", kinds::runner_set);
  github.runners["orgs/acme"] = {{"set-x7k2p-0", true}};
  github.runs[1] = {
      .jobs = {{.id = 1}, {.id = 2, .labels = {"gpu"}}, {.id = 3, .labels = {"gpu"}}}};
  options.flags.emplace_back("--sync-period=1h");
  start(options);
  CHECK(ns.await_replicas(1, "a") == 1);
  CHECK(ns.await_replicas(2, "b") == 2);
  CHECK(ns.await_replicas(2, "set") == 2);
  CHECK(github.calls.runner_pages == 1);
  CHECK(github.calls.run_pages == 4);
}

TEST_CASE_METHOD(Polling, "a failed poll keeps the last demand, across a restart too", "[e2e]") {
  add_polled({}, queue_metric);
  github.runs[1] = {.jobs = jobs(4)};
  start(options);
  CHECK(ns.await_replicas(4) == 4);
  // It begins with a poll's first call. One that failed halfway would have a cause of its own.
  github.fault = [down = false](const http::Request& request) mutable {
    down = down || request.url.find("status=pending") != std::string::npos;
    return down ? std::optional(FakeGitHub::error(502, "Bad Gateway")) : std::nullopt;
  };
  await_failed_polls();
  github.runs.clear();
  for (int life = 0; life < 2; ++life) {
    await_failed_polls();
    CHECK(ns.target().replicas == 4);
    const std::string log = service().child().output();
    CHECK(log.find("cannot poll") == log.rfind("cannot poll"));
    CHECK(service().stop() == 0);
    start(options);
  }
  ns.patch_hra_spec("ci", R"("maxReplicas":3)");
  CHECK(ns.await_replicas(3) == 3);
  github.fault = nullptr;
  CHECK(ns.await_replicas(0) == 0);
}

TEST_CASE_METHOD(Polling, "a job that a webhook and a poll both see counts once", "[e2e]") {
  ns.add_pool({});
  ns.patch_hra_spec("ci", R"("metrics":[)" + queue_metric + ']');
  github.runs[1] = {.jobs = jobs(3)};
  start(options);
  CHECK(ns.await_replicas(3) == 3);
  play("Q1 Q2");
  await_more([&] { return github.calls.run_pages; }, 6);
  CHECK(ns.target().replicas == 3);
  play("Q3 Q4");
  CHECK(ns.await_replicas(4) == 4);
}

TEST_CASE_METHOD(Polling, "two replicas with no election do not fight over what their polls saw") {
  add_polled({}, queue_metric);
  options.flags.emplace_back("--sync-period=1h");
  github.runs[1] = {.jobs = jobs(2)};
  ServiceProcess& first = start(options);
  CHECK(ns.await_replicas(2) == 2);
  const std::int64_t generation = ns.target().generation;
  github.runs[1] = {.jobs = jobs(5)};
  start(options);
  CHECK(loop.eventually([&] { return ns.hra().status.desired_replicas == 5; }));
  CHECK(first.stop() == 0);
  CHECK(ns.target().replicas == 5);
  CHECK(ns.target().generation == generation + 1);
}

TEST_CASE_METHOD(Polling,
                 "the credentials example polls with its Secret, when the service has none",
                 "[e2e]") {
  ns.apply_example("credentials");
  github.runs[1] = {.repository = "globex/app", .jobs = jobs(2)};
  options.environment.erase("GITHUB_APP_ID");
  options.environment.erase("GITHUB_APP_PRIVATE_KEY");
  start(options);
  CHECK(ns.await_replicas(2, "globex") == 2);
  CHECK(github.calls.authorizations == std::set<std::string>{"Bearer replace-me"});

  // First another token, and then an App.
  set_secret("github_token", "rotated\n");
  CHECK(loop.eventually([&] { return github.calls.authorizations.contains("Bearer rotated"); }));
  github.accepted_authorizations.clear();
  github.runs[1].jobs = jobs(3);
  set_secret("github_app_id", std::string(FakeGitHub::app_id));
  set_secret("github_app_private_key", app_key().private_key);
  set_secret("github_token", "");
  CHECK(ns.await_replicas(3, "globex") == 3);
  await_more([&] { return github.calls.run_pages; }, 9);
  CHECK(github.calls.tokens == 1);
  never_logged = {"replace-me", "rotated", "PRIVATE KEY"};
}

TEST_CASE_METHOD(
    Polling,
    "a Secret that cannot be used is reported, and the service's credentials never stand in",
    "[e2e]") {
  ns.apply_example("credentials");
  github.runs[1] = {.repository = "globex/app", .jobs = jobs(2)};
  start(options);
  CHECK(ns.await_replicas(2, "globex") == 2);
  github.fault = [](const http::Request&) { return FakeGitHub::error(502, "Bad Gateway"); };

  set_secret("github_url", "https://127.0.0.1:1");
  CHECK_THAT(service().await_log("--allowed-github-hosts"), has("globex-github cannot be used"));
  ns.remove(k8s::secret_resource, "globex-github");
  CHECK_THAT(service().await_log("it does not exist"), has("/globex"));
  ns.patch_hra_spec("globex", R"("githubAPICredentialsFrom":{"secretRef":{"name":"not-granted"}})");
  CHECK_THAT(service().await_log("may not read it"), has("not-granted"));
  ns.patch_hra_spec("globex",
                    R"("githubAPICredentialsFrom":{"secretRef":{"name":"../secrets/x?y"}})");
  await_failed_polls();
  CHECK(github.calls.authorizations == std::set<std::string>{"Bearer replace-me"});
  CHECK(ns.target("globex").replicas == 2);
}

TEST_CASE_METHOD(Polling, "a Secret may name an allowed host, which has its own rate limit") {
  auto& other = loop.make<FakeGitHub>(loop, "");
  other.organizations["globex"] = {};
  other.accepted_authorizations = {"Bearer replace-me"};
  other.runs[1] = {.repository = "globex/app", .jobs = jobs(3)};
  const std::string url = serve_github(loop, other, files).environment.at("GITHUB_ENTERPRISE_URL");
  github.rate_limit = 0;
  ns.apply_example("credentials");
  options.flags.push_back("--allowed-github-hosts=" + url.substr(url.rfind('/') + 1));
  start(options);
  CHECK_THAT(service().await_log("cannot poll"), has("rate limit"));
  set_secret("github_enterprise_url", url);
  CHECK(ns.await_replicas(3, "globex") == 3);
}

TEST_CASE_METHOD(Polling, "a pool's group and jobs are asked about with its own credentials") {
  ns.apply_example("credentials");
  ns.kubectl({"delete", "hra", "globex"});
  github.organizations["acme"].groups = {{"a", {{"other"}}}, {"b"}};
  for (const std::string pool : {"a", "b"}) {
    ns.add_pool({.name = pool, .group = pool, .duration = "2s"});
    ns.patch_hra_spec(pool, R"("githubAPICredentialsFrom":{"secretRef":{"name":"globex-github"}})");
  }
  const bool reads_secrets = GENERATE(true, false);
  options.flags.emplace_back(reads_secrets ? "--controllers=webhook,autoscaler"
                                           : "--controllers=webhook");
  options.flags.emplace_back("--recovery-interval=500ms");
  github.jobs[1] = {};
  start(options);
  CHECK(deliver({}) == "scaled b by 1");
  CHECK(loop.eventually([&] { return github.calls.jobs > 0; }));
  CHECK(github.calls.authorizations.contains("Bearer replace-me") == reads_secrets);
  CHECK(github.calls.tokens == (reads_secrets ? 0 : 1));
}

TEST_CASE_METHOD(Polling, "a repository that cannot be read is named, and the others still count") {
  add_polled(
      {},
      R"({"type":"TotalNumberOfQueuedAndInProgressWorkflowRuns","repositoryNames":["app","other"]})",
      6);
  github.runs[1] = {.jobs = jobs(2)};
  github.runs[2] = {.repository = "acme/other", .jobs = jobs(1, {.id = 9})};
  int status = 502;
  github.fault = [&](const http::Request& request) {
    return status != 0 && request.url.find("/acme/other/") != std::string::npos
               ? std::optional(FakeGitHub::error(status, "no"))
               : std::nullopt;
  };
  start(options);
  // Nothing is known of it yet, so the count that was found stands.
  await_event("the jobs of acme/other cannot be read");
  CHECK(ns.target().replicas == 6);
  CHECK_THAT(run({"doctor"}, options).output,
             has("the jobs of acme/other cannot be read") && !has("are set up correctly"));

  status = 0;
  CHECK(ns.await_replicas(3) == 3);
  status = 502;
  github.runs[1].jobs = jobs(4);
  CHECK(ns.await_replicas(5) == 5);
  status = 404;
  CHECK(ns.await_replicas(4) == 4);
}

TEST_CASE_METHOD(Polling, "a scaleUpFactor below 1 never shrinks a busy pool, and is named") {
  add_polled({}, R"({"type":"PercentageRunnersBusy","scaleUpFactor":"0.5"})", 2);
  add_runner("ci-a", true);
  add_runner("ci-b", true);
  start(options);
  await_more([&] { return github.calls.runner_pages; });
  CHECK(ns.target().replicas == 2);
  CHECK_THAT(run({"doctor"}, options).output, has("its scaleUpFactor is 0.5"));
}

}  // namespace
}  // namespace autoscaler::test
