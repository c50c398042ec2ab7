#include "tests/e2e/scenario.h"

namespace autoscaler::test {
namespace {

TEST_CASE_METHOD(Scenario, "case is ignored, and default labels are implied", "[e2e]") {
  ns.add_pool({.labels = {"Build"}, .scope = R"("organization":"Acme")"});
  ns.add_pool({.name = "arm",
               .labels = {},
               .scope = R"("organization":"acme","nodeSelector":{"kubernetes.io/arch":"arm64"})"});
  start({.flags = {"--common-runner-labels=eu"}});
  CHECK(deliver({.labels = {"Self-Hosted", "linux", "X64", "build"}}) == "scaled ci by 1");
  CHECK_THAT(deliver({.id = 2, .labels = {"arm64", "build"}}),
             has(no_pool) && has("/ci: it lacks the labels [arm64]"));
  CHECK(deliver({.id = 3, .labels = {"arm64", "eu"}}) == "scaled arm by 1");
}

TEST_CASE_METHOD(Scenario,
                 "of overlapping pools the closest fit wins, whatever their names and ages",
                 "[e2e]") {
  std::vector<PoolSpec> pools{{}, {.name = GENERATE("a-large", "large"), .labels = {"ci", "big"}}};
  if (GENERATE(true, false)) {
    std::swap(pools[0], pools[1]);
  }
  ns.add_pool(pools[0]);
  ns.add_pool(pools[1]);
  start();
  CHECK(deliver({}) == "scaled ci by 1");
}

TEST_CASE_METHOD(Scenario, "a parked pool takes no new job, and still releases its own", "[e2e]") {
  ns.add_pool({.name = "a"});
  ns.add_pool({.name = "b"});
  start();
  CHECK(deliver({}) == "scaled a by 1");
  ns.patch(hra::hra_resource, "a",
           GENERATE(R"({"spec":{"maxReplicas":0}})",
                    R"({"metadata":{"annotations":{"runner-autoscaler.dev/cordon":"true"}}})"));
  // One watch brings both changes in order, so the second proves that the first has arrived.
  ns.patch(hra::hra_resource, "b", R"({"spec":{"minReplicas":1}})");
  REQUIRE(ns.await_replicas(1, "b") == 1);
  CHECK(deliver({.id = 2}) == "scaled b by 1");
  CHECK(deliver({.action = "completed"}) == "scaled a by -1");
  CHECK(ns.await_replicas(0, "a") == 0);
}

TEST_CASE_METHOD(Scenario, "runner groups decide between pools", "[e2e]") {
  ns.add_pool({.name = "x", .group = "gx"});
  SECTION("same labels, two groups") {
    ns.add_pool({.name = "y", .group = "gy"});
    start(with_github({{"gx", {{"a"}}}, {"gy", {{"c"}}}}));
    CHECK(deliver({.repository = "acme/c"}) == "scaled y by 1");
  }
  SECTION("visible group, wrong labels") {
    ns.patch(summerwind::deployment_resource, "x",
             R"({"spec":{"template":{"spec":{"labels":["gpu"]}}}})");
    ns.add_pool({.name = "y", .group = "gy"});
    start(with_github({{"gx"}, {"gy"}}));
    CHECK(deliver({}) == "scaled y by 1");
  }
  SECTION("restricted default group") {
    ns.add_pool({});
    start(with_github({{"Default", {{"bar"}}, true}, {"gx", {{"foo"}}}}));
    CHECK(deliver({.repository = "acme/foo"}) == "scaled x by 1");
    CHECK(deliver({.id = 2, .repository = "acme/bar"}) == "scaled ci by 1");
  }
  SECTION("renamed default group") {
    ns.add_pool({.name = "z", .group = "Everyone"});
    start(with_github({{"gx"}, {.name = "Everyone", .is_default = true}}));
    CHECK(deliver({}) == "scaled z by 1");
  }
  SECTION("public repository") {
    start(with_github({{"gx"}}));
    CHECK_THAT(deliver({.is_private = false}),
               has(no_pool) && has("does not admit public repositories"));
    CHECK(ns.reservations("x").empty());
  }
  SECTION("enterprise group, on a later page") {
    ns.add_pool({.name = "ent", .scope = R"("enterprise":"corp")", .group = "gx"});
    github.max_page_size = 1;
    auto options = with_github({default_group, {.name = "gx", .inherited = true}});
    options.flags.emplace_back("--enterprise-slug=corp");
    start(options);
    CHECK(deliver({}) == "scaled ent by 1");
    CHECK_THAT(deliver({.id = 2, .enterprise = "other"}), has(no_pool));
  }
}

TEST_CASE_METHOD(Scenario, "a job that names only a group needs an opted-in pool", "[e2e]") {
  ns.add_pool({.name = "a"});
  ns.add_pool({.name = "b"});
  start(with_github({default_group}));
  CHECK_THAT(deliver({.labels = {}}),
             has(no_pool) && has("the job has no labels, and 2 pools are visible"));
  ns.add_pool({.name = "c", .annotations = R"("runner-autoscaler.dev/accept-unlabelled":"true")"});
  REQUIRE(ns.await_replicas(0, "c") == 0);
  CHECK(deliver({.id = 2, .labels = {}}) == "scaled c by 1");
}

TEST_CASE_METHOD(Scenario, "GitHub is asked only what can change the outcome", "[e2e]") {
  ns.add_pool({.max = 100});
  start(with_github({default_group}));
  for (int batch = 0; batch < 10; ++batch) {
    deliver_together(jobs(50, {.id = 1000 + (batch * 50), .labels = {"ubuntu-latest"}}));
  }
  play("D99");
  CHECK(github.calls.all == 0);
  deliver_together(jobs(50));
  CHECK(github.calls.listings == 1);
  CHECK(github.calls.tokens == 1);
  CHECK(ns.await_replicas(50) == 50);
}

TEST_CASE_METHOD(Scenario, "with the groups API down, the job is reserved in time", "[e2e]") {
  ns.add_pool({.group = "g"});
  start(with_github({}));
  if (const int status = GENERATE(403, 404, 500, 0)) {
    github.fault = [status](const http::Request& request) {
      return request.url.find("runner-groups") != std::string::npos
                 ? std::optional(FakeGitHub::error(status, "no"))
                 : std::nullopt;
    };
  } else {
    github.latency = 1h;
  }
  const MonoTime sent = loop->now();
  CHECK(deliver({}) == "scaled ci by 1");
  CHECK(loop->now() - sent < 8s);
  CHECK(service().metric("visibility_guesses_total") == 1);
}

TEST_CASE_METHOD(Scenario, "GitHub is reached through the proxy, and the cluster around it",
                 "[e2e]") {
  ns.add_pool({});
  const Relay& proxy = loop.make<Relay>(loop, std::uint16_t{0});
  auto options = with_github({default_group});
  options.environment["HTTPS_PROXY"] = fmt::format("http://127.0.0.1:{}", proxy.port());
  // The cluster is named localhost here, so that NO_PROXY can tell it from the stand-in.
  options.environment["NO_PROXY"] = "10.0.0.0/8, localhost";
  options.flags.push_back(cluster_at(files, "localhost", cluster_port()));
  std::vector<std::uint16_t> proxied{port_of(options.environment["GITHUB_ENTERPRISE_URL"])};
  if (GENERATE(false, true)) {
    options.environment["NO_PROXY"] += ",127.0.0.0/8";
    proxied.clear();
  }
  start(options);

  CHECK(deliver({}) == "scaled ci by 1");
  CHECK(ns.await_replicas(1) == 1);
  CHECK((github.calls.tokens == 1 && github.calls.listings == 1));
  CHECK(proxy.destinations() == proxied);
}

TEST_CASE_METHOD(Scenario, "a broken HRA is logged once and affects no other", "[e2e]") {
  ns.add_hra({.name = "a-orphan"});
  ns.add_pool({});
  ns.add_hra({.name = "rival", .min = 5, .annotations = R"("runner-autoscaler.dev/priority":"9")"},
             "ci");
  start();
  CHECK(deliver({}) == "scaled ci by 1");
  CHECK(ns.await_replicas(1) == 1);
  CHECK_THAT(service().await_log("/a-orphan\""), has("does not exist"));
  const std::string log = service().child().output();
  CHECK(log.find("already scales its target") != std::string::npos);
  CHECK(log.find("already scales its target") == log.rfind("already scales its target"));

  ns.remove(hra::hra_resource, "ci");
  CHECK(ns.await_replicas(6, "rival") == 6);  // It takes the job over, with the target.
  ns.add_target({.name = "a-orphan", .labels = {"late"}});
  REQUIRE(ns.await_replicas(0, "a-orphan") == 0);
  CHECK(deliver({.id = 2, .labels = {"late"}}) == "scaled a-orphan by 1");
}

TEST_CASE_METHOD(Scenario, "GitHub's and ARC's published payloads scale the right pools",
                 "[payloads]") {
  const auto folder = external_data("payloads");
  if (!folder) {
    SKIP("EXTERNAL_TEST_DATA has no payloads/");
  }
  ns.add_pool(
      {.name = "hosted", .labels = {"ubuntu-latest"}, .scope = R"("organization":"octocoders")"});
  ns.add_pool({.name = "k8s",
               .labels = {"k8s"},
               .scope = R"("repository":"lineville/elastic-machines-testing")"});
  ns.add_pool({.name = "myorg", .labels = {"label1"}, .scope = R"("organization":"MYORG")"});
  // Their runners are named like GitHub's own, which no pod could be.
  ns.patch(summerwind::deployment_resource, "hosted",
           R"({"spec":{"template":{"spec":{"env":[{"name":"RUNNER_NAME","value":"x"}]}}}})");
  start();
  const auto send = [&](const std::string& file, const std::string& event = "workflow_job") {
    const auto response = service().send(
        signed_delivery(service().webhook_url(), file_content(*folder + '/' + file), event));
    CHECK(response.status == 200);
    return response.body;
  };
  const auto send_job = [&](const std::string& name) {
    return send("octokit/workflow_job/" + name + ".payload.json");
  };

  for (const char* ping : {"payload", "with-app_id.payload", "with-organization.payload"}) {
    CHECK(send(fmt::format("octokit/ping/{}.json", ping), "ping") == "pong");
  }
  CHECK(send_job("queued") == "scaled hosted by 1");
  CHECK_THAT(send_job("in_progress"), has("the job is running"));
  send_job("in_progress.with-queued-steps");
  CHECK(ns.await_replicas(1, "hosted") == 1);
  CHECK(send_job("completed.success.with-organization") == "scaled hosted by -1");
  CHECK_THAT(send_job("completed.failure.with-organization"), has("already finished"));
  CHECK(ns.await_replicas(0, "hosted") == 0);

  CHECK(send_job("queued.with-deployment") == "scaled k8s by 1");
  send_job("waiting");
  CHECK(ns.reservations("k8s") == Names{"lineville/elastic-machines-testing#12877621891"});

  CHECK(send("arc/org_webhook_workflow_job_payload.json") == "scaled myorg by 1");
  CHECK_THAT(send("arc/org_webhook_workflow_job_with_self_hosted_label_payload.json"),
             has("already has"));
  CHECK_THAT(send("arc/org_webhook_check_run_payload.json", "check_run"), has("ignored"));
  CHECK(ns.await_replicas(1, "myorg") == 1);
}

}  // namespace
}  // namespace autoscaler::test
