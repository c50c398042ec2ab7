#include "tests/health/views.h"

#include "tests/scale_sets/set_fleet.h"

namespace autoscaler::test {
namespace {

using Fate = FakeKubelet::Fate;

const Names explain_job{"explain", "--repo=acme/app", "--labels=ci", "--job=1"};
const Names explain_labels{"explain", "--repo=acme/app", "--labels=ci"};

struct OnCall : Fleet {
  OnCall() {
    add_deployment("ci", 0);
    ns.add_hra({.max = 2, .hra_labels = R"("team":")" + ns.name().str() + '"'});
  }
  ~OnCall() { CHECK_NOTHROW(ns.remove_budgets()); }
  OnCall(const OnCall&) = delete;
  OnCall& operator=(const OnCall&) = delete;

  std::string diagnosis(const std::string& cause) {
    return check_every_view(*this, settings(), cause, explain_job);
  }
};

TEST_CASE_METHOD(OnCall, "every view tells of a legacy pool's trouble, in its source's words") {
  const std::string cause = GENERATE(from_range(common_causes));
  const std::string words = bring_about(*this, cause, [&] {
    launch();
    actions.queue({});
  });
  CHECK_THAT(diagnosis(cause), has(words));
  if (cause != "Unschedulable") {
    return;
  }
  CHECK_THAT(run({"explain", "--pool=ci"}, settings()).output,
             has("1 starting, 0 idle, 0 busy") && has("acme/app#1"));

  kubelet.set_fate(Fate::runs);
  await_event("its troubles are gone");
  CHECK(
      await_field("hra/ci", R"(.metadata.annotations.runner-autoscaler\.dev/health)", "").empty());
  CHECK(run({"explain", "--pool=ci"}, settings()).exit_code == 0);
}

TEST_CASE_METHOD(OnCall, "every view tells of a quota, on a follower too", "[e2e]") {
  ns.kubectl({"create", "quota", "pods", "--hard=pods=1"});
  launch({"--enable-leader-election"}).await_log("managing runners");
  run_job({.id = 2});
  actions.queue({});
  CHECK_THAT(diagnosis("Quota"), has("exceeded quota"));

  launch({"--enable-leader-election"}).await_log("another replica leads");
  diagnosis("Quota");
  CHECK_THAT(status(),
             has(R"("runners":{"busy":1,"idle":0,"starting":0})") && has("minimum 0 + 2 reserved"));
  CHECK(processes.front().stop() == 0);
  CHECK(service().stop() == 0);
  CHECK(run({"handback"},
            settings({"--kubeconfig=" + LocalCluster::instance().file("admin.kubeconfig")}))
            .exit_code == 0);
  CHECK_THAT(field("hra/ci", ".metadata.annotations"), !has("dev/health"));
}

TEST_CASE_METHOD(OnCall, "every view tells of a full pool, or a budget") {
  const bool has_budget = GENERATE(false, true);
  ServiceProcess::Options options = settings();
  if (has_budget) {
    ns.add_budget(ns.name().str(), 1,
                  R"("selector":{"matchLabels":{"team":")" + ns.name().str() + "\"}}");
  }
  start(options);
  run_job({.id = 2});
  actions.queue({.id = 3});
  await_deliveries();
  actions.queue({});
  CHECK_THAT(diagnosis(has_budget ? "Budget" : "Full"),
             has(has_budget ? "gives it 1 of its 2 places" : "maxReplicas of 2"));
  CHECK(run({"doctor"}, settings()).exit_code == 0);
  if (has_budget) {
    await([&] { return service().metric("budget_used{budget=\"" + ns.name().str() + "\"}") == 1; });
  }
}

TEST_CASE_METHOD(OnCall,
                 "every view tells of a wrong webhook secret, until a delivery is signed well") {
  launch();
  http::Request forged = signed_delivery(service().webhook_url(), JobPayload().json());
  set_header(forged, "X-Hub-Signature-256", "sha256=" + std::string(64, '0'));
  CHECK(service().send(forged).status == 401);
  CHECK_THAT(diagnosis("WebhookSecret"), has("different secrets"));
  deliver({.labels = {"ubuntu-latest"}});
  await_event("its troubles are gone");
}

TEST_CASE_METHOD(Fleet, "a RunnerDeployment is a pool of its own until an HRA names it") {
  const std::string words = bring_about(*this, "ImagePull", [&] {
    add_deployment("ci", 1);
    launch();
  });
  CHECK_THAT(check_every_view(*this, settings(), "ImagePull", {}), has(words));
  CHECK_THAT(metrics(), has(R"(kind="RunnerDeployment",state="starting")"));
  ns.add_hra({.min = 1});
  await([&] { return status().find(R"("kind":"RunnerDeployment")") == std::string::npos; });
  CHECK_THAT(field("runnerdeployment/ci", ".metadata.annotations"), !has("dev/health"));
}

TEST_CASE_METHOD(Scenario, "beside ARC's manager, a pod's trouble is found by listing its pods") {
  ns.add_pool({});
  start({.flags = {"--sync-period=1s"}});
  deliver({});
  CHECK_THAT(check_every_view(*this, {}, "NoPods", explain_job), has("no pod is being made"));
  ns.add_pod("ci-1", "ci");
  hold_up_first_pod(*this, unschedulable);
  await_event("no node can take its pods");
  check_every_view(*this, {}, "Unschedulable", explain_job);
  await([&] {
    return matches_of(R"(runner_seconds_total.*state="starting"\} ([1-9]))", metrics()).size() == 1;
  });
}

TEST_CASE_METHOD(SetFleet,
                 "every view tells of a scale set's trouble, and a follower of its jobs") {
  const std::string cause = GENERATE(from_range(common_causes));
  const std::string words = bring_about(*this, cause, [&] {
    add_set();
    serve({"--enable-leader-election"}).await_log("managing scale sets");
    actions.queue({});
  });
  serve({"--enable-leader-election"}).await_log("another replica leads");
  CHECK_THAT(check_every_view(*this, options(), cause, explain_labels), has(words));
  await([&] {
    return cause == "GitHub" ||
           status().find(R"("waitingJobs":[{"job":"acme/app run)") != std::string::npos;
  });
}

TEST_CASE_METHOD(SetFleet,
                 "every view tells of a full scale set, whose job waits from its queueing") {
  add_set(R"("maxRunners":1)");
  serve();
  await_session();
  run(1);
  const Timestamp queued = loop.timestamp() - 20min;
  actions.queue({.id = 2, .created = queued});
  CHECK_THAT(check_every_view(*this, options(), "Full", explain_labels), has("maxRunners of 1"));
  CHECK_THAT(status(), has(R"("since":")" + format_timestamp(queued)));

  actions.finish(1);
  const std::string pool =
      "{namespace=\"" + ns.name().str() + R"(",pool="ci",kind="AutoscalingRunnerSet"})";
  await([&] { return service().metric("job_queue_duration_seconds_count" + pool) == 2; });
  CHECK(service().metric("job_queue_duration_seconds_sum" + pool) >= 1200);
}

TEST_CASE_METHOD(
    Scenario,
    "a pool that only polls is explained, and one that can never leave zero is in trouble") {
  ns.add_pool({});
  ns.patch_hra_spec("ci", R"("scaleUpTriggers":null,"metrics":[{"type":"PercentageRunnersBusy"}])");
  auto options = with_github({default_group});
  options.flags.emplace_back("--sync-period=1s");
  start(options);
  CHECK_THAT(check_every_view(*this, options, "Configuration", explain_job),
             has("can never leave zero"));
  ns.patch_hra_spec("ci", R"("minReplicas":1)");
  await([&] { return run({"explain", "--pool=ci"}, options).exit_code == 0; });
  const Ran ran = run(explain_job, options);
  CHECK(ran.exit_code == 0);
  CHECK_THAT(ran.output,
             has("grows by polling GitHub") && !has("delivery was lost") && !has("Trouble:"));
}

TEST_CASE_METHOD(Scenario,
                 "a mistyped label gets one row and a guess, and its job stays on the page") {
  for (const std::string name : {"a", "b", "c", "d"}) {
    ns.add_pool({.name = name, .labels = {"builder", name}});
  }
  const Ran ran = run({"explain", "--repo=acme/app", "--labels=self-hosted,biulder"});
  CHECK_THAT(ran.output, has("/a and 3 more") && has(R"(did you mean "builder" for "biulder"?)"));
  CHECK(count_of("refused", ran.output) == 1);

  start();
  deliver({.id = 7, .labels = {"self-hosted", "biulder"}});
  deliver_together(jobs(520, {.id = 100, .labels = {"ubuntu-latest"}, .padding = 0}));
  CHECK_THAT(service().get(service().metrics_url() + "/status").body,
             has("Jobs that match no pool") && has("did you mean") && has("All is well"));
  CHECK_THAT(service().get(service().metrics_url() + "/status?format=json&job=7").body,
             has(R"("outcome":"unmatched")"));
  CHECK(service().metric("unmatched_jobs") == 0);
  deliver({.action = "in_progress",
           .id = 7,
           .labels = {"self-hosted", "biulder"},
           .runner = "elsewhere"});
  CHECK_THAT(status(), has(R"("unmatched":[])"));
}

}  // namespace
}  // namespace autoscaler::test
