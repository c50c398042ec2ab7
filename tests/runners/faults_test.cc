#include "tests/runners/fleet.h"

namespace autoscaler::test {
namespace {

using Fate = FakeKubelet::Fate;

bool asks_for_a_token(const http::Request& request) {
  return request.url.ends_with("/registration-token");
}

TEST_CASE_METHOD(Fleet,
                 "a rate limit on registration costs one log line, and no call before its reset") {
  std::optional<Timestamp> reset;
  int refused = 0;
  github.fault = [&](const http::Request& request) -> std::optional<http::Response> {
    if (!asks_for_a_token(request) || (reset && loop.timestamp() >= *reset)) {
      return std::nullopt;
    }
    ++refused;
    reset = reset.value_or(loop.timestamp() + 4s);
    return FakeGitHub::error(
        403, "API rate limit exceeded",
        {{"x-ratelimit-remaining", "0"},
         {"x-ratelimit-reset", std::to_string(reset->time_since_epoch().count())}});
  };
  add_deployment("ci", 5);
  launch();
  await_event("NoRegistrationToken");
  await_runners(5);
  CHECK(refused == 1);
  CHECK(kubelet.created == 5);
  const std::string log = service().child().output();
  INFO(log);
  CHECK(count_of(R"("level":"warn)", log) == 1);
  github.fault = nullptr;
}

TEST_CASE_METHOD(Fleet,
                 "a pod that stays Pending past its token's expiry starts with a valid one") {
  github.registration_token_life = 5s;
  kubelet.set_fate(Fate::stays_pending);
  add_deployment("ci", 1);
  launch({"--runner-registration-timeout=2s"});
  await_event("RunnerNotStarting");
  REQUIRE(loop.eventually([&] { return !github.admits("orgs/acme", "REGISTRATIONTOKEN1"); }));
  kubelet.set_fate(Fate::runs);
  await_runners(1);
  CHECK(kubelet.created == 1);
  CHECK(kubelet.refused_tokens == 0);
}

TEST_CASE_METHOD(Fleet, "a runner that never registers is replaced, with an Event that says why") {
  kubelet.set_fate(Fate::never_registers);
  add_deployment("ci", 1);
  launch({"--runner-registration-timeout=2s"});
  CHECK_THAT(await_event("NeverRegistered"), has("GitHub has no runner"));
  kubelet.set_fate(Fate::runs);
  await_runners(1);
  CHECK(kubelet.created > 1);
}

TEST_CASE_METHOD(
    Fleet, "a runner that gives up registering exits with 0, and its job still gets another") {
  kubelet.set_fate(Fate::gives_up);
  ns.add_pool({});
  launch();
  actions.queue({}, 0s);
  CHECK_THAT(await_event("new pods wait"), has("NeverRegistered"));
  kubelet.set_fate(Fate::runs);
  CHECK(loop.eventually([&] { return actions.finished.contains(1); }));
}

TEST_CASE_METHOD(Fleet,
                 "a pod that only claims to be a pool's gets no token for a scope of its choice") {
  ns.add_pool({.kind = kinds::runner_set});
  launch();
  REQUIRE(ns.await_replicas(0) == 0);
  kubelet.set_fate(Fate::stays_pending);
  ns.patch_hra_spec("ci", R"("minReplicas":1)");
  REQUIRE(loop.eventually([&] { return kubelet.created == 1; }));
  CHECK(service().stop() == 0);
  ns.remove(hra::hra_resource, "ci");
  ns.patch(summerwind::runner_set_resource, "ci", R"({"spec":{"replicas":2}})");
  apply(fmt::format(
      R"({{apiVersion: v1, kind: Pod, metadata: {{name: forged, labels: {}, ownerReferences: {}}},
    spec: {{containers: [{{name: runner, image: x, env: [{{name: RUNNER_REPO, value: acme/secret}},
      {{name: RUNNER_TOKEN, valueFrom: {{secretKeyRef: {{name: forged-registration, key: token}}}}}}]}}]}}}})",
      field("pods", ".items[0].metadata.labels"),
      field("pods", ".items[0].metadata.ownerReferences")));
  launch({"--runner-registration-timeout=1s", "--log-level=debug"})
      .await_log("forged has not started");
  CHECK_THAT(ns.kubectl({"get", "secrets"}), !has("forged"));
}

TEST_CASE_METHOD(Fleet,
                 "pods that keep failing are made ever more slowly, until the template changes") {
  kubelet.set_fate(Fate::crashes);
  add_deployment("ci", 1);
  launch();
  CHECK_THAT(await_event("new pods wait"), has("RunnerFailed") && has("exit code 1"));
  REQUIRE(loop.eventually([&] { return kubelet.created >= 4; }));
  const MonoTime fourth = loop->now();
  REQUIRE(loop.eventually([&] { return kubelet.created >= 5; }));
  CHECK(loop->now() - fourth >= 1500ms);
  kubelet.set_fate(Fate::runs);
  set_image("mended");
  CHECK(await_field("rdeploy/ci", ".status.readyReplicas", "1") == "1");
}

TEST_CASE_METHOD(Fleet, "a quota's refusal is reported, and the pool fills when it is lifted") {
  ns.kubectl({"create", "quota", "pods", "--hard=pods=2"});
  REQUIRE(await_field("quota/pods", ".status.used.pods", "0") == "0");
  add_deployment("ci", 6);
  launch();
  CHECK_THAT(await_event("FailedCreate"), has("exceeded quota"));
  await_runners(2);
  ns.kubectl({"delete", "quota", "pods"});
  await_runners(6);
  CHECK(kubelet.created == 6);
  CHECK(service().metric(R"(runner_events_total{reason="FailedCreate"})") < 6);
}

TEST_CASE_METHOD(
    Fleet, "the metrics hold all that the runners' alerts and dashboard use, before any fault") {
  add_deployment("ci", 1);
  launch();
  await_runners(1);
  const std::string metrics = service().get(service().metrics_url() + "/metrics").body;
  const std::string alerts = file_content(source_path("deploy/monitoring/runner-alerts.yaml"));
  const std::string dashboard =
      file_content(source_path("deploy/monitoring/runner-dashboard.json"));
  const auto names = matches_of("(runner_autoscaler_[a-z_]+)", alerts + dashboard);
  const auto label_values = matches_of(R"re(["|]([A-Za-z]+)(?=["|]))re", alerts);
  CHECK(names.size() == 6);
  CHECK(label_values.size() == 10);
  for (const std::string& name : names) {
    CHECK(matches_of("\n([a-z_]+)", metrics).contains(name));
  }
  for (const std::string& value : label_values) {
    CHECK_THAT(metrics, has('"' + value + '"'));
  }
  CHECK(service().metric(R"(runner_events_total{reason="RunnerFailed"})") == 0);
}

TEST_CASE_METHOD(Fleet, "while GitHub is down, no runner is taken away") {
  add_deployment("ci", 2);
  launch();
  await_runners(2);
  github.fault = [](const http::Request&) { return FakeGitHub::error(503, "Unavailable"); };
  scale(0);
  await_event("FailedUnregister");
  run_job({});
  CHECK(kubelet.pods().size() == 2);
  github.fault = nullptr;
  await_runners(1);
  actions.finish(1);
  CHECK(leftovers().empty());
  CHECK(actions.killed.empty());
}

TEST_CASE_METHOD(Fleet,
                 "a runner that is dismissed while it registers keeps the job that it then takes") {
  kubelet.set_offline(true);
  add_deployment("ci", 1);
  launch({"--sync-period=5s"});
  REQUIRE(await_field("rdeploy/ci", ".status.readyReplicas", "1") == "1");
  scale(0);
  await_event("RunnerRetired");
  actions.queue({});
  kubelet.set_offline(false);
  await_event("is busy");
  actions.finish(1);
  CHECK(leftovers().empty());
  CHECK(actions.finished.size() == 1);
}

TEST_CASE_METHOD(Fleet, "connections that keep breaking double no runner") {
  auto& relay = loop.make<Relay>(loop, cluster_port());
  launch({cluster_at(files, "127.0.0.1", relay.port())});
  ns.add_target({});
  scale(30);
  for (const int pods_made : {1, 8, 16}) {
    REQUIRE(loop.eventually([&] { return kubelet.created >= pods_made; }));
    relay.set_open(false);
    relay.set_open(true);
  }
  await_runners(30);
  CHECK(await_field("rdeploy/ci", ".status.readyReplicas", "30") == "30");
  CHECK(kubelet.created == 30);
  CHECK(count_of("\n", ns.kubectl({"get", "runners", "--output=name"})) == 30);
  CHECK(service().stop() == 0);
}

TEST_CASE_METHOD(Fleet,
                 "a pool's own credentials register its runners, and nothing stands in for them") {
  github.accepted_authorizations.insert("Bearer own");
  add_deployment("ci", 1, "githubAPICredentialsFrom: {secretRef: {name: team}}");
  launch();
  CHECK_THAT(await_event("NoRegistrationToken"), has("team"));
  CHECK(github.calls.registration_tokens == 0);
  github.calls.authorizations.clear();
  ns.kubectl({"create", "secret", "generic", "team", "--from-literal=github_token=own"});
  await_runners(1);
  scale(0);
  await_runners(0);
  CHECK(github.calls.authorizations == std::set<std::string>{"Bearer own"});
}

TEST_CASE_METHOD(Fleet, "a namespace gets no runner in a scope that it is not allowed") {
  add_deployment("ci", 1);
  launch({"--allow-scope=" + ns.name().str() + "=other"});
  CHECK_THAT(await_event("InvalidSpec"), has("--allow-scope"));
  CHECK(github.calls.registration_tokens == 0);
}

TEST_CASE_METHOD(Fleet, "a bad spec is refused by our CRDs, and on ARC's it affects no other pool",
                 "[e2e]") {
  const auto& [spec, reason] = GENERATE(table<std::string, std::string>(
      {{"repository: acme/app", "one of"},
       {"containerMode: kubernetes", "workVolumeClaimTemplate"},
       {"containerMode: kubernetes, workVolumeClaimTemplate: {storageClassName: x, resources: {}, "
        "accessModes: [ReadOnlyMany]}",
        "ReadWriteOnce or ReadWriteMany"}}));
  CAPTURE(spec);
  if (!process_environment().contains("TEST_CRDS")) {
    CHECK_THROWS_WITH(add_deployment("bad", 1, spec), has(reason));
    for (const std::string kind : {"Runner", "RunnerReplicaSet"}) {
      const std::string runner = "{organization: acme, " + spec + '}';
      CHECK_THROWS_WITH(
          apply(fmt::format("{{apiVersion: {}, kind: {}, metadata: {{name: bad}}, spec: {}}}",
                            summerwind::api_version, kind,
                            kind == "Runner" ? runner : "{template: {spec: " + runner + "}}")),
          has(reason));
    }
    return;
  }
  add_deployment("bad", 1, spec);
  add_deployment("ci", 1);
  launch();
  CHECK_THAT(await_event("InvalidSpec"), has(reason));
  CHECK(await_runners(1).front().starts_with("ci-"));
}

TEST_CASE_METHOD(Fleet, "after a bad edit, a pool goes on with its last good template") {
  add_deployment("ci", 1);
  launch();
  await_runners(1);
  add_deployment("ci", 2, "volumeSizeLimit: 0");
  CHECK_THAT(await_event("InvalidSpec"), has("volumeSizeLimit"));
  await_runners(2);
  const Ran doctor = run({"doctor"}, settings());
  CHECK_THAT(doctor.output, has("no runner is made from its template"));
  CHECK(doctor.exit_code == 1);
}

TEST_CASE_METHOD(Fleet, "a dry run makes no runner") {
  ns.add_pool({.min = 1});
  const std::string before = versions();
  start(settings({"--dry-run"}));
  CHECK_THAT(deliver({}), has("scaled ci by 1"));
  CHECK(service().stop() == 0);
  CHECK(versions() == before);
  CHECK(field("rrs,pods", ".items") == "[]");
}

TEST_CASE_METHOD(Fleet,
                 "a call that the chart's account has no right to is noticed, for any verb") {
  const std::string maps = fmt::format("/api/v1/namespaces/{}/configmaps", ns.name().str());
  const std::string roles =
      fmt::format("/apis/rbac.authorization.k8s.io/v1/namespaces/{}/roles", ns.name().str());
  const std::string role = files.write("role", R"({"metadata":{"name":"a"},
      "rules":[{"apiGroups":[""],"resources":["nodes"],"verbs":["delete"]}]})");
  const std::map<std::string, Names> calls{
      {"get " + maps + "/a", {"get", "--raw", maps + "/a"}},
      {"list " + maps, {"get", "--raw", maps}},
      {"watch " + maps, {"get", "--raw", maps + "?watch=true"}},
      {"update " + maps + "/a", {"replace", "--raw", maps + "/a", "--filename", role}},
      {"delete " + maps + "/a", {"delete", "--raw", maps + "/a"}},
      {"create " + roles, {"create", "--raw", roles, "--filename", role}}};
  for (const auto& [call, arguments] : calls) {
    Names command{"--kubeconfig", LocalCluster::instance().file("service.kubeconfig")};
    command.insert(command.end(), arguments.begin(), arguments.end());
    CHECK_THROWS(ns.kubectl(command));
    std::set<std::string> missing;
    loop.eventually([&] { return !(missing = take_missing_rights()).empty(); });
    CHECK(missing == std::set{call});
  }
}

}  // namespace
}  // namespace autoscaler::test
