#include "common/http/url.h"
#include "tests/e2e/scenario.h"

namespace autoscaler::test {
namespace {

const std::string manifests = R"(# Two pools, and what is not ours.
apiVersion: v1
kind: ConfigMap
metadata: {name: other}
---
apiVersion: example.com/v1
kind: RunnerSet
metadata: {name: 5}
---
kind: List
items:
  - &target
    apiVersion: actions.summerwind.dev/v1alpha1
    kind: RunnerDeployment
    metadata: {name: small}
    spec: {template: {spec: {organization: acme, labels: [ci]}}}
  - <<: *target
    metadata: {name: large}
    spec: {template: {spec: {organization: acme, labels: [ci, big]}}}
  - &hra
    apiVersion: actions.summerwind.dev/v1alpha1
    kind: HorizontalRunnerAutoscaler
    metadata: {name: small}
    spec: &spec
      scaleTargetRef: {name: small}
      minReplicas: 0
      maxReplicas: 2
      scaleUpTriggers: [{githubEvent: {workflowJob: {}}}]
  - {<<: *hra, metadata: {name: large}, spec: {<<: *spec, scaleTargetRef: {name: large}}}
  - {<<: *hra, metadata: {name: lost}, spec: {<<: *spec, scaleTargetRef: {name: nothing}}}
)";

std::map<std::string, std::string> verdicts(const Scenario::Ran& ran) {
  std::map<std::string, std::string> found;
  for (const json::Value each : ran.json()["candidates"].items()) {
    found[split(each["pool"].text(), '/').back()] =
        each["verdict"].text() + ": " + each["reason"].text();
  }
  return found;
}

TEST_CASE("explain reads saved manifests with no cluster, and judges every pool") {
  const TempDir files;
  const auto explain = [](std::vector<std::string> arguments) {
    arguments.insert(arguments.begin(), {service_binary(), "explain"});
    Child child(arguments);
    const int exit_code = child.wait();
    return std::pair(exit_code, child.output());
  };
  std::string saved = "\xEF\xBB\xBF";
  for (const char c : manifests) {
    saved += c == '\n' ? "\r\n" : std::string(1, c);
  }
  const std::string file = files.write("pools.yaml", saved);

  const auto [found, text] =
      explain({"-f", files.path(), "--repo", "ACME/app", "--labels", "[CI, linux]"});
  CHECK(found == 0);
  CHECK_THAT(text, has("default/small  chosen") && has("default/large  eligible") &&
                       has("does not exist"));

  std::vector<std::string> many;
  many.reserve(200);
  for (int i = 0; i < 200; ++i) {
    many.push_back(fmt::format("label-{}", i));
  }
  const auto [none, json] =
      explain({"-f=" + file, "--repo=other/app", "--labels=big," + join(many, ","), "-ojson"});
  CHECK(none == 1);
  const auto document = must(json::Document::parse(json));
  CHECK_THAT(json, has(R"("chosen":null)"));
  const auto candidates = document.root()["candidates"].items();
  REQUIRE(candidates.size() == 3);
  CHECK(candidates[1]["pool"].text() == "default/small");
  CHECK_THAT(candidates[1]["reason"].text(),
             has("it serves acme") && has("[big, " + join(many, ", ") + ']'));

  const auto error = [&](const std::string& from, const std::string& to) {
    std::string broken = manifests;
    files.write("bad.yaml", broken.replace(broken.find(from), from.size(), to));
    const auto [exit_code, message] =
        explain({"-f", files / "bad.yaml", "--repo=a/b", "--labels=c"});
    CHECK(exit_code == 2);
    return message;
  };
  CHECK_THAT(error("maxReplicas: 2", "maxReplicas: '2'"),
             has("bad.yaml:27: spec.maxReplicas must be a whole number"));
  CHECK_THAT(error("[ci]", "[ci, 22.04]"),
             has("bad.yaml:16: spec.template.spec.labels[1] must be a string"));
  CHECK_THAT(error("name: lost", "name: lost, annotations: {a/cordon: true}"),
             has("bad.yaml:30: ") && has("quotes"));
  CHECK_THAT(error("minReplicas: 0", "minReplicas: 0: 1"), has("bad.yaml:26: "));
  CHECK_THAT(error("/v1alpha1", "/v1"), has("bad.yaml:13: apiVersion"));
  CHECK(explain({"-f", file, "--repo=acme/app"}).first == 2);
  CHECK(explain({"-f", files / "absent.yaml", "--repo=a/b", "--labels=c"}).first == 2);
}

TEST_CASE_METHOD(Scenario, "explain chooses as the service does, and writes nothing", "[e2e]") {
  ns.add_pool({.name = "own", .scope = R"("repository":"acme/app")", .max = 1});
  ns.add_pool({.name = "hidden", .group = "hidden"});
  ns.add_pool({.name = "spare",
               .group = "open",
               .annotations = R"("runner-autoscaler.dev/accept-overflow":"true")"});
  ns.add_pool({.name = "gpu", .labels = {"gpu"}, .kind = kinds::runner_set});
  auto options = with_github({default_group, {"hidden", {{"other"}}}, {"open"}});
  options.flags.emplace_back("--controllers=webhook");
  start(options);
  for (const std::string pool : {"own", "spare"}) {
    const JobPayload job{.id = pool == "own" ? 1 : 2};
    const std::string before = versions();
    const Ran ran =
        run_json({"explain", "--payload", files.write("job.json", job.json())}, options);
    CHECK(ran.exit_code == 0);
    CHECK(ran.json()["chosen"].text() == ns.key(pool).str());
    CHECK_THAT(verdicts(ran)["hidden"], has("refused: runner group \"hidden\" is not visible"));
    CHECK(verdicts(ran)["gpu"] == "refused: it lacks the labels [ci]");
    CHECK(versions() == before);
    CHECK(deliver(job) == "scaled " + pool + " by 1");
  }

  // GitHub tells the labels of a job's URL, and whether its repository is public.
  github.jobs[7] = {.id = 7, .labels = {"gpu"}, .is_private = false};
  const Ran ran = run_json(
      {"explain", "https://github.invalid/acme/app/actions/runs/5/job/7?pr=1#step:2"}, options);
  CHECK(ran.exit_code == 1);
  CHECK_THAT(verdicts(ran)["gpu"], has("does not admit public repositories"));
  CHECK_THAT(run({"explain", "https://github.invalid/acme/app/actions/runs/5"}).output,
             has("ends in /job/ID"));
  CHECK(run({"explain", "https://github.invalid/acme/app/actions/runs/5/job/7"}).exit_code == 2);
}

TEST_CASE_METHOD(Scenario, "explain says what a held job waits for", "[e2e]") {
  ns.add_pool({.max = 2});
  start({.flags = {"--controllers=webhook"}});
  play("Q1 Q2 Q3 Q4 P1");
  const auto held = [&](const std::string& job) {
    const Ran ran = run_json({"explain", job});
    CHECK(ran.json()["chosen"].text() == ns.key("ci").str());
    return ran.output;
  };
  CHECK_THAT(held("--job=1"), has(R"("state":"running","position":null)") && has("runner-1"));
  CHECK_THAT(held("--job=2"), has("the target has 1 of the 2"));
  CHECK_THAT(held("https://github.invalid/acme/app/actions/runs/9/job/4"),
             has(R"("state":"backlog","position":3,"line":3)") && has("maxReplicas of 2"));

  ns.patch(summerwind::deployment_resource, "ci", R"({"spec":{"replicas":2}})");
  ns.add_pod("stuck", "ci");
  ns.patch(k8s::pod_resource, "stuck/status",
           R"({"status":{"conditions":[{"type":"PodScheduled","status":"False",
      "reason":"Unschedulable","message":"0/3 nodes \u001b[2J"}]}})");
  CHECK_THAT(
      run({"explain", "--job=2"}).output,
      has("number 1 of 3 in line") && has(R"(the pod stuck: Unschedulable: 0/3 nodes \x1b[2J)"));
  play("D1");
  CHECK_THAT(run({"explain", "--job=acme/app#1", "--labels=ci"}).output, has("has finished"));
  CHECK_THAT(run({"explain", "--job=9", "--repo=acme/app", "--labels=ci"}).output,
             has("no pool holds this job"));
}

TEST_CASE_METHOD(Scenario, "send signs a made-up event, or saved ones in any form") {
  ns.add_pool({});
  start();
  const ServiceProcess::Options to{.flags = {"--url=" + service().webhook_url(),
                                             "--ca-file=" + service().files().path() + "/tls.crt"}};
  const Ran first = run_json({"send", "--repo=acme/app", "--labels=ci"}, to);
  const std::int64_t id = first.json()["deliveries"].items().at(0)["job"].integer().value();
  CHECK(ns.reservations() == Names{fmt::format("acme/app#{}", id)});
  CHECK_THAT(run({"send", "--repo=acme/app", "--labels=ci", "--action=completed",
                  fmt::format("--job={}", id)},
                 to)
                 .output,
             has("200 scaled ci by -1"));

  const auto post = [&](const std::string& content) {
    return run({"send", "--payload", files.write("saved", content)}, to);
  };
  CHECK(post("\xEF\xBB\xBF" + JobPayload{.id = 1}.json() + "\r\n" + JobPayload{.id = 2}.json())
            .exit_code == 0);
  CHECK(post(R"({"request":{"payload":)" + JobPayload{.id = 3}.json() + "}}").exit_code == 0);
  CHECK(post("payload=" + percent_encode(JobPayload{.id = 4}.json())).exit_code == 0);
  const std::string yaml =
      "action: queued\nrepository: {full_name: acme/app, owner: {login: acme}}\nworkflow_job:\n  "
      "labels: [ci]\n  id: ";
  CHECK_THAT(post("zen: hello\n---\nother: kind\n---\n" + yaml + "5").output, has("200 pong"));
  CHECK(ns.reservations().size() == 5);
  const Ran bad = post(yaml + "five");
  CHECK(bad.exit_code == 2);
  CHECK_THAT(bad.output, has("saved:5: workflow_job.id must be"));

  const std::string address =
      "--webhook-addr=" + service().webhook_url().substr(std::string("https://").size());
  CHECK(run({"send", "--repo=acme/app", "--labels=ci", address, "--tls-cert-file=x",
             "--tls-private-key-file=x"},
            {.environment = {{"HTTPS_PROXY", "http://127.0.0.1:1"}}})
            .exit_code == 0);
  CHECK(run({"send", "--repo=acme/app", "--labels=ci", "--dry-run"}, to).exit_code == 2);
  CHECK(ns.reservations().size() == 6);
  const Ran refused =
      run({"send", "--repo=acme/app", "--labels=ci", "--github-webhook-secret-token=wrong"}, to);
  CHECK(refused.exit_code == 1);
  CHECK_THAT(refused.output, has("401"));
  CHECK(run({"send", "--repo=acme/app", "--labels=ci", "--url=" + service().webhook_url()})
            .exit_code == 2);
}

TEST_CASE_METHOD(Scenario, "release frees a job or a pool, and a job that was alive counts again",
                 "[e2e]") {
  ns.add_pool({.max = 1});
  ns.patch_hra_spec(
      "ci",
      R"("capacityReservations":[{"name":"manual","replicas":0,"expirationTime":"2999-01-01T00:00:00Z"}])");
  start({.flags = {"--controllers=webhook"}});
  play("Q1 Q2 Q3");
  const std::string before = versions();
  CHECK_THAT(run({"release", "--pool=ci", "--dry-run"}).output, has("would release acme/app#3"));
  CHECK(run({"release", "--job=9"}).exit_code == 1);
  CHECK(run({"release", "--pool=other"}).exit_code == 2);
  CHECK(run({"release", "--pool="}).exit_code == 2);
  CHECK(versions() == before);

  CHECK(run({"release", "--job", "1"}).output ==
        "released acme/app#1 from " + ns.key("ci").str() + '\n');
  CHECK(run_json({"explain", "--job=2"}).json()["held"]["state"].text() == "waiting");
  CHECK(run_json({"release", "--pool", ns.key("ci").str()}).json()["released"].items().size() == 2);
  CHECK(ns.reservations() == Names{"manual"});
  CHECK(play("P2") == Counts{2});
  CHECK(service().metric("reverts_total") == 0);
}

}  // namespace
}  // namespace autoscaler::test
