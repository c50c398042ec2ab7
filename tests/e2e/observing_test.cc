#include <regex>

#include "tests/e2e/scenario.h"

namespace autoscaler::test {
namespace {

struct Observing : Scenario {
  std::string page(const std::string& path) {
    return service().get(service().metrics_url() + path).body;
  }

  // The page as a browser has it, after any script has run.
  std::string in_browser(const std::string& path) {
    const TempDir profile;
    Child browser(browser_command(profile, service().metrics_url() + path));
    REQUIRE(browser.wait(2min) == 0);
    return browser.output();
  }
};

TEST_CASE_METHOD(
    Observing,
    "the metrics count what happened, and hold every name that the alerts and the dashboard use") {
  ns.add_pool({.max = 2});
  ns.add_pool({.name = "polled", .labels = {"polled"}, .kind = kinds::runner_set});
  ns.patch_hra_spec(
      "polled",
      R"("metrics":[{"type":"PercentageRunnersBusy"},{"type":"TotalNumberOfQueuedAndInProgressWorkflowRuns","repositoryNames":["app"]}])");
  ns.add_hra({.name = "second"}, "polled");
  ns.add_pod("idle", "polled", kinds::runner_set);
  github.runs[1] = {.jobs = {{.id = 8, .labels = {"polled"}},
                             {.action = "waiting", .id = 9, .labels = {"polled"}}}};
  start(with_github({default_group}));
  play("Q1 Q2 Q3 Q4 Q5 P1 D1 P2");
  deliver({.id = 6, .labels = {"from-a-payload"}, .repository = "acme/from-a-payload"});
  REQUIRE(loop.eventually(
      [&] { return ns.hra().status.desired_replicas == 2 && ns.target("polled").replicas == 1; }));

  const std::string text = page("/metrics");
  const std::string here = "namespace=\"" + ns.name().str() + '"';
  const std::string pool = '{' + here + R"(,pool="ci",kind="HorizontalRunnerAutoscaler")";
  const std::string poll =
      "{horizontalrunnerautoscaler=\"polled\"," + here +
      R"(,enterprise="",organization="acme",repository="",kind="runnerset",name="polled"} )";
  for (const std::string& sample : Names{
           "runner_autoscaler_jobs" + pool + ",state=\"running\"} 1",
           "runner_autoscaler_jobs" + pool + ",state=\"backlog\"} 2",
           "runner_autoscaler_job_queue_duration_seconds_count" + pool + "} 2",
           "runner_autoscaler_job_run_duration_seconds_count" + pool + "} 1",
           "runner_autoscaler_store_duration_seconds_count 8",
           "runner_autoscaler_visibility_cache_total{result=\"hit\"} 4",
           "runner_autoscaler_watch_up{kind=\"runnersets\"} 1", "github_rate_limit 5000",
           "horizontalrunnerautoscaler_status_desired_replicas{horizontalrunnerautoscaler=\"ci\"," +
               here + "} 2",
           "horizontalrunnerautoscaler_runners" + poll + "1",
           "horizontalrunnerautoscaler_workflow_runs_queued" + poll + "1",
           "horizontalrunnerautoscaler_workflow_runs_unknown" + poll + "1",
           "runnerset_spec_replicas{runnerset=\"polled\"," + here + "} 1"}) {
    CHECK_THAT(text, has('\n' + sample + '\n'));
  }
  CHECK(service().metric(R"(github_calls_total{result="ok"})") ==
        github.calls.all - github.calls.not_modified);
  CHECK_THAT(text, !has("from-a-payload"));

  const auto samples = matches_of("\n([a-z_]+)", text);
  const std::string manual = file_content(source_path("docs/metrics.md"));
  for (const std::string& name :
       matches_of("# TYPE (?:runner_autoscaler_|horizontalrunnerautoscaler_)?([a-z_]+)", text)) {
    CHECK_THAT(manual, has('`' + name));
  }
  for (const std::string file : {"alerts.yaml", "dashboard.json"}) {
    auto used = matches_of("((?:runner_autoscaler|github|horizontalrunnerautoscaler)_[a-z_]+)",
                           file_content(source_path("deploy/monitoring/" + file)));
    CHECK(used.size() > 10);
    // The tests of health and usage make these appear.
    std::erase_if(used, [](const std::string& name) {
      return std::regex_search(name,
                               std::regex("_(budget_|troubles|runner_seconds|interrupted_jobs)"));
    });
    for (const std::string& name : used) {
      CAPTURE(file, name);
      CHECK(samples.contains(name));
    }
  }
  CHECK(run_command({"sh", "-c", R"("$0" check metrics <"$1")", deploy_tool("promtool"),
                     files.write("metrics", text)})
            .empty());
}

TEST_CASE("promtool accepts the alerts, and sees each one fire") {
  const std::string promtool = deploy_tool("promtool");
  CHECK_THAT(
      run_command({promtool, "check", "rules", source_path("deploy/monitoring/alerts.yaml")}),
      has("12 rules found"));
  CHECK_THAT(run_command(
                 {promtool, "check", "rules", source_path("deploy/monitoring/runner-alerts.yaml")}),
             has("4 rules found"));
  for (const std::string file : {"alerts_test.yaml", "runner_alerts_test.yaml"}) {
    CHECK_THAT(run_command({promtool, "test", "rules", source_path("tests/deploy/" + file)}),
               has("SUCCESS"));
  }
}

TEST_CASE("promtool parses the dashboards' queries") {
  const std::string file = GENERATE("dashboard.json", "runner-dashboard.json");
  const auto dashboard =
      must(json::Document::parse(file_content(source_path("deploy/monitoring/" + file))));
  std::string rules = "groups:\n- name: dashboard\n  rules:\n";
  int queries = 0;
  for (const json::Value panel : dashboard.root()["panels"].items()) {
    for (const json::Value target : panel["targets"].items()) {
      const std::string query = std::regex_replace(
          std::regex_replace(target["expr"].text(), std::regex(R"(\$__rate_interval)"), "5m"),
          std::regex(R"(\$\{__range_s\})"), "300");
      rules += fmt::format("  - {{record: q{}, expr: {}}}\n", ++queries,
                           json::Writer().string(query).str());
    }
  }
  CHECK(queries > (file == "dashboard.json" ? 10 : 5));
  CHECK_THAT(run_command(
                 {deploy_tool("promtool"), "check", "rules", TempDir().write("rules.yaml", rules)}),
             has(fmt::format("{} rules found", queries)));
}

TEST_CASE_METHOD(Observing,
                 "/status gives each pool and the recent decisions, as JSON on request") {
  ns.add_pool({.max = 2});
  ns.add_hra({.name = "lost"});
  start();
  // One at a time, or both jobs could share a write.
  for (const int job : {1, 2}) {
    deliver({.id = job});
    REQUIRE(ns.await_replicas(job) == job);
  }
  play("Q3 P1");
  deliver({.id = 4, .labels = {"gpu"}, .repository = "acme/site"});
  const auto reply = service().send(
      {.url = service().metrics_url() + "/status", .headers = {{"Accept", "application/json"}}});
  CHECK(http::find_header(reply.headers, "Content-Type") == "application/json");
  CHECK_THAT(
      reply.body,
      has(R"("replicas":2,"storedReplicas":2,"minReplicas":0,"maxReplicas":2,"running":1,"waiting":1,"backlog":1)") &&
          has(R"("limits":["it is at its maxReplicas of 2"])") &&
          has(R"("faults":["its target, )") && has(R"({"replicas":2,"jobs":3})") &&
          has("from 1 to 2"));

  const auto decisions = [&](const std::string& filter) {
    Names found;
    const auto status = must(json::Document::parse(page("/status?format=json&" + filter)));
    for (const json::Value each : status.root()["decisions"].items()) {
      found.push_back(each["outcome"].text() + ' ' + each["job"].text());
    }
    return found;
  };
  CHECK(decisions("job=1") == Names{"started acme/app#1", "reserved acme/app#1"});
  CHECK(decisions("repo=ACME%2Fsite") == Names{"unmatched acme/site#4"});
  CHECK(decisions("repo=app&job=acme/app%233") == Names{"reserved acme/app#3"});
  CHECK(decisions("repo=app&job=4").empty());

  // Jobs for GitHub's own runners push out only their like.
  deliver_together(jobs(600, {.id = 100, .labels = {"ubuntu-latest"}, .padding = 0}));
  CHECK(decisions("job=1").size() == 2);
  CHECK(decisions("job=4").empty());
  CHECK(service().get(service().webhook_url() + "/status").body == "webhook server is running");
}

TEST_CASE_METHOD(Observing,
                 "in a browser, /status needs nothing else, and a payload's text stays text") {
  ns.add_pool({.max = 1});
  start();
  play("Q1 Q2");
  REQUIRE(ns.await_replicas(1) == 1);
  const std::string markup =
      "</td><img src=x onerror=\"document.title='owned'\"><script>alert(1)</script>\x1b[2J";
  http::Request hostile =
      signed_delivery(service().webhook_url(), JobPayload{.id = 3, .labels = {markup}}.json());
  set_header(hostile, "X-GitHub-Delivery", "\"><img src=y>");
  CHECK(service().send(hostile).status == 200);
  deliver({.action = "<b>", .id = 4});

  const std::string whole = in_browser("/status");
  CHECK_THAT(whole, has("<title>runner-autoscaler</title>") &&
                        has("it is at its maxReplicas of 1") &&
                        has(R"(<path class="replicas" d="M59 0V-1h1">)") &&
                        has(R"(&lt;script&gt;alert(1)&lt;/script&gt;\x1b[2J)") &&
                        has(R"(href="?job=3#decisions")"));
  const std::string filtered = in_browser("/status?job=2&repo=acme/app");
  CHECK_THAT(filtered, has("?job=2") && !has("?job=1") && has(R"(<input name="job" value="2">)"));
  for (const std::string& source :
       {page("/status"), page("/status?repo=%22%3E%3Cimg+src%3Dz%3E")}) {
    CHECK_THAT(source,
               !has("<img") && !has("<script") && !has("<link") && !has("url(") && !has("\x1b"));
  }
  CHECK(service().stop() == 0);
  CHECK_THAT(service().child().output(), !has("\x1b"));
}

TEST_CASE_METHOD(Observing, "kubectl describe tells of an HRA's scaling and its faults", "[e2e]") {
  ns.add_hra({});
  start();
  await_event("does not exist");
  ns.add_target({});
  await_event("Healthy");
  for (int job = 1; job <= 3; ++job) {
    deliver({.id = job});
    REQUIRE(ns.await_replicas(1) == 1);
    deliver({.action = "completed", .id = job});
    REQUIRE(ns.await_replicas(0) == 0);
  }
  std::string story;
  CHECK(loop.eventually(
      [&] { return count_of("(x3 over", story = ns.kubectl({"describe", "hra", "ci"})) == 2; }));
  CHECK_THAT(story, has("Warning  NeedsAttention") && has("ScaledUp") &&
                        has("RunnerDeployment ci from 0 to 1: minimum 0 + 1 reserved") &&
                        has("ScaledDown"));
}

TEST_CASE_METHOD(Observing, "beside ARC's manager, Events tell of its scaling") {
  ns.add_pool({});
  ns.patch(summerwind::deployment_resource, "ci", R"({"spec":{"replicas":0}})");
  start({.flags = {"--controllers=webhook"}});
  play("Q1 Q2 P1");
  ns.kubectl({"patch", "runnerdeployment", "ci", "--type=merge", "--field-manager=manager",
              R"(--patch={"spec":{"replicas":2}})"});
  CHECK_THAT(await_event("ScaledUp"),
             has(R"(from 0 to 2: set by \"manager\", with 1 jobs running, 1 waiting)"));
}

TEST_CASE_METHOD(Observing, "a busy pool's Events are combined") {
  ns.add_pool({.max = 100});
  start();
  for (int job = 1; job <= 30; ++job) {
    deliver({.id = job});
    REQUIRE(ns.await_replicas(job) == job);
  }
  CHECK(count_of(R"("reason":"ScaledUp")",
                 await_event(
                     "(combined from similar events): RunnerDeployment ci from 29 to 30")) == 11);
  CHECK(service().metric(R"(writes_total{kind="event"})") < 20);
}

TEST_CASE_METHOD(Observing, "an Event names what keeps reverting our fields", "[e2e]") {
  ns.add_pool({});
  start();
  // Our own writes, and another replica's, are no reverts.
  start();
  deliver_together(jobs(9, {.id = 100}));
  deliver_together(jobs(9, {.action = "completed", .id = 100}));
  CHECK(service().stop() == 0);
  processes.pop_back();
  play("Q9");
  REQUIRE(ns.await_replicas(1) == 1);
  CHECK(service().metric("reverts_total") == 0);

  SECTION("the replicas") {
    for (int sync = 0; sync < 3; ++sync) {
      ns.kubectl({"patch", "runnerdeployment", "ci", "--type=merge",
                  "--field-manager=argocd-controller", R"(--patch={"spec":{"replicas":0}})"});
      REQUIRE(ns.await_replicas(1) == 1);
    }
    CHECK_THAT(await_event("FieldsReverted"),
               has(R"(\"argocd-controller\" keeps resetting spec.replicas)"));
  }
  SECTION("the reservations") {
    for (int sync = 0; sync < 3; ++sync) {
      deliver({.id = sync + 1});
      ns.patch(hra::hra_resource, "ci",
               fmt::format(
                   R"({{"metadata":{{"annotations":{}}},"spec":{{"capacityReservations":null}}}})",
                   sync == 1 ? "null" : "{}"));
      REQUIRE(ns.await_replicas(0) == 0);
    }
    CHECK_THAT(await_event("FieldsReverted"), has("spec.capacityReservations"));
  }
  CHECK(service().metric("reverts_total") == 3);
}

}  // namespace
}  // namespace autoscaler::test
