#include "k8s/leadership/lease.h"
#include "tests/runners/fleet.h"

namespace autoscaler::test {
namespace {

// Objects in the shape that ARC leaves them in, with its hashes, its empty fields and its tokens.
struct Takeover : Fleet {
  Takeover() {
    github.accepted_authorizations.insert("Bearer arc");
    const auto reply = loop.run(
        github.send({.method = "POST",
                     .url = "https://api.github.com/orgs/acme/actions/runners/registration-token",
                     .headers = {{"Authorization", "Bearer arc"},
                                 {"Accept", "application/vnd.github+json"},
                                 {"X-GitHub-Api-Version", "2022-11-28"}}},
                    {}));
    token = must(json::Document::parse(reply->body)).root()["token"].text();
    actions.on_event = [](const JobPayload&) {};
  }

  std::string owned_by(const std::string& kind, const std::string& name) const {
    return fmt::format(
        "ownerReferences: [{{apiVersion: {}, kind: {}, name: {}, uid: {}, controller: true}}]",
        summerwind::api_version, kind, name, field(kind + '/' + name, ".metadata.uid"));
  }

  std::string variables() const {
    return fmt::format(
        R"({{name: RUNNER_ORG, value: acme}}, {{name: RUNNER_REPO}}, {{name: RUNNER_ENTERPRISE}},
      {{name: RUNNER_LABELS, value: ci}}, {{name: RUNNER_GROUP}}, {{name: DOCKER_ENABLED, value: "false"}},
      {{name: DOCKERD_IN_RUNNER, value: "false"}}, {{name: GITHUB_URL, value: "https://github.com/"}},
      {{name: RUNNER_WORKDIR, value: /runner/_work}}, {{name: RUNNER_EPHEMERAL, value: "true"}},
      {{name: RUNNER_NAME, valueFrom: {{fieldRef: {{fieldPath: metadata.name}}}}}}, {{name: RUNNER_TOKEN, value: {}}})",
        token);
  }

  void add_arcs_deployment() {
    add_deployment("ci", 2, "dockerEnabled: false, resources: {limits: {cpu: '0.5'}}");
    const std::string labels =
        "labels: {runner-deployment-name: ci, runner-template-hash: 5d9f8b7c6";
    const std::string spec = R"({organization: acme, labels: [ci], dockerEnabled: false, image: "",
      dockerdContainerResources: {}, resources: {limits: {cpu: 500m}}})";
    apply(fmt::format(
        R"({{apiVersion: {0}, kind: RunnerReplicaSet, metadata: {{name: ci-arc, {1}}}, {2}}},
      spec: {{replicas: 2, template: {{metadata: {{{1}}}}}, spec: {3}}}}}}})",
        summerwind::api_version, labels, owned_by("RunnerDeployment", "ci"), spec));
    for (const std::string name : {"ci-arc-a", "ci-arc-b"}) {
      apply(fmt::format(R"({{apiVersion: {}, kind: Runner, spec: {},
        metadata: {{name: {}, {}}}, {}, finalizers: [runner.actions.summerwind.dev]}}}})",
                        summerwind::api_version, spec, name, labels,
                        owned_by("RunnerReplicaSet", "ci-arc")));
      apply(fmt::format(R"({{apiVersion: v1, kind: Pod,
        metadata: {{name: {}, {}, actions-runner: ""}}, {}, finalizers: [actions.summerwind.dev/runner-pod]}},
        spec: {{containers: [{{name: runner, image: runner, env: [{}]}}]}}}})",
                        name, labels, owned_by("Runner", name), variables()));
    }
  }

  void add_arcs_runner_set(const std::string& image) {
    apply(fmt::format(
        R"({{apiVersion: {}, kind: RunnerSet, metadata: {{name: ci}}, spec: {{replicas: 1, organization: acme,
      labels: [ci], dockerEnabled: false, image: "runner:1", serviceName: ci, selector: {{}}, template: {{}}}}}})",
        summerwind::api_version));
    apply(fmt::format(R"({{apiVersion: apps/v1, kind: StatefulSet,
      metadata: {{name: ci-arc, labels: {{runner-template-hash: 5d9f8b7c6}}, {}}},
      spec: {{serviceName: ci, selector: {{matchLabels: {{runnerset-name: ci}}}}, template: {{
        metadata: {{labels: {{runnerset-name: ci, runner-template-hash: 5d9f8b7c6, actions-runner: ""}}}},
        spec: {{volumes: [{{name: runner, emptyDir: {{}}}}], containers: [{{name: runner, image: "{}", imagePullPolicy: Always,
          volumeMounts: [{{name: runner, mountPath: /runner}}], env: [{}]}}]}}}}}}}})",
                      owned_by("RunnerSet", "ci"), image, variables()));
  }

  std::string token;
};

TEST_CASE_METHOD(Takeover, "ARC's runners are adopted, and none is restarted", "[e2e]") {
  add_arcs_deployment();
  const Names arcs = await_runners(2);
  const std::string busy = run_job({});
  launch();
  CHECK(await_field("rdeploy/ci", ".status.updatedReplicas", "2") == "2");
  scale(3);
  CHECK(std::ranges::all_of(await_runners(3),
                            [](const auto& name) { return name.starts_with("ci-arc-"); }));
  CHECK(kubelet.created == 3);
  CHECK(field("rrs,pods", ".items[*].metadata.labels.runner-template-hash") ==
        "5d9f8b7c6 5d9f8b7c6 5d9f8b7c6 5d9f8b7c6");

  ns.remove(summerwind::deployment_resource, "ci");
  CHECK(await_runners(1) == Names{busy});
  actions.finish(1);
  CHECK(leftovers().empty());
  CHECK(actions.killed.empty());
}

TEST_CASE_METHOD(Takeover, "a removal that ARC had begun is seen through") {
  add_arcs_deployment();
  await_runners(2);
  scale(1);
  ns.kubectl(
      {"annotate", "pod", "ci-arc-b",
       "actions-runner/unregistration-request-timestamp=" + format_timestamp(loop.timestamp())});
  launch();
  CHECK(await_runners(1) == Names{"ci-arc-a"});
  CHECK(actions.registrations() == 1);
}

TEST_CASE_METHOD(Takeover, "a StatefulSet of ARC's serves on, and goes after its job", "[e2e]") {
  add_arcs_runner_set("runner:1");
  CHECK(run_job({}) == "ci-arc-0");
  launch();
  CHECK(await_field("runnerset/ci", ".status.updatedReplicas", "1") == "1");
  await_lists(2);
  CHECK(kubelet.created == 1);
  actions.finish(1);
  CHECK(await_field("statefulsets", ".items", "[]") == "[]");
  CHECK(run_job({.id = 2}) != "ci-arc-0");
  CHECK(actions.killed.empty());
}

TEST_CASE_METHOD(Takeover, "a StatefulSet of an earlier template is rolled out") {
  add_arcs_runner_set("runner:0");
  await_runners(1);
  launch();
  CHECK(await_field("pods", ".items[*].spec.containers[0].image", "runner:1") == "runner:1");
  CHECK(await_field("statefulsets", ".items", "[]") == "[]");
  CHECK(actions.registrations() == 1);
}

TEST_CASE_METHOD(Fleet, "no pod is made while ARC's manager holds its Lease, which is then taken") {
  ns.call(
      "POST", k8s::lease_resource.collection_path(ns.name()),
      R"({"metadata":{"name":"actions-runner-controller"},"spec":{"holderIdentity":"arc","leaseDurationSeconds":600}})");
  add_deployment("ci", 1);
  start(at_home(settings())).await_log("not scaling");
  CHECK(service().metric("managing_runners") == 0);
  CHECK_THAT(run({"doctor"}, at_home(settings())).output, has("no pod is made here meanwhile"));
  CHECK(field("rrs", ".items") == "[]");

  ns.patch(k8s::lease_resource, "actions-runner-controller", R"({"spec":{"holderIdentity":""}})");
  await_runners(1);
  CHECK(loop.eventually([&] {
    return ns.get(k8s::lease_resource, "actions-runner-controller")
               .find(R"("holderIdentity":"runner-autoscaler:)") != std::string::npos;
  }));
  CHECK(service().stop() == 0);
  ns.remove(k8s::lease_resource, "actions-runner-controller");
}

TEST_CASE_METHOD(Fleet,
                 "doctor finds ARC's admission webhooks, and CRDs that could be deleted with it") {
  add_deployment("ci", 1);
  const Ran before = run({"doctor"}, settings());
  CHECK_THAT(before.output,
             has("ok       permissions") && has("ok       leftovers") && has("ok       runners"));

  const std::string crd = "runners.actions.summerwind.dev";
  ns.kubectl({"annotate", "crd", crd, "meta.helm.sh/release-name=arc"});
  apply(
      R"({apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {name: arc},
    webhooks: [{name: validate.runner.actions.summerwind.dev, sideEffects: None, admissionReviewVersions: [v1beta1],
      clientConfig: {url: "https://127.0.0.1:1"}}]})");
  const Ran after = run({"doctor"}, settings());
  ns.kubectl({"delete", "validatingwebhookconfiguration", "arc"});
  ns.kubectl({"annotate", "crd", crd, "meta.helm.sh/release-name-"});
  CHECK_THAT(after.output, has("kubectl delete validatingwebhookconfiguration arc") &&
                               has(crd + " helm.sh/resource-policy=keep"));
  CHECK(after.exit_code == 1);
}

TEST_CASE_METHOD(Fleet, "handback leaves only what ARC knows, and stops no job", "[e2e]") {
  ns.add_pool({});
  ns.add_pool({.name = "set", .labels = {"set"}, .kind = kinds::runner_set});
  launch();
  const std::string deployed = run_job({.id = 1});
  const std::string of_set = run_job({.id = 2, .labels = {"set"}});
  CHECK(service().stop() == 0);

  CHECK(run({"handback"}).exit_code == 0);
  CHECK_THAT(field("rdeploy,rrs,runnersets,runners,pods", ".items[*].metadata.finalizers"),
             !has("runner-autoscaler.dev") && has("actions.summerwind.dev/runner-pod"));
  // ARC knows a RunnerSet's runners by their StatefulSets, so it must be told to retire these.
  const std::string retired =
      ".metadata.annotations.actions-runner/unregistration-request-timestamp";
  CHECK_FALSE(field("pod/" + of_set, retired).empty());
  CHECK(field("pod/" + deployed, retired).empty());
  CHECK_THAT(run({"handback"}).output, has("run this again"));
  actions.finish(2);
  REQUIRE(await_field("pod/" + of_set, "..exitCode", "0") == "0");
  CHECK(run_json({"handback"}).json()["runners"].items().at(0)["done"].boolean() == true);
  CHECK_FALSE(field("pod/" + of_set, ".metadata.deletionTimestamp").empty());
  // It looks for a running service everywhere first, and then where this account may.
  CHECK(take_missing_rights() == std::set<std::string>{"list /apis/coordination.k8s.io/v1/leases"});

  // And over again, with jobs that ended meanwhile.
  launch();
  actions.finish(1);
  deliver({.action = "completed", .id = 2, .labels = {"set"}, .runner = of_set});
  CHECK(leftovers().empty());
  CHECK(actions.finished.size() == 2);
}

TEST_CASE_METHOD(Fleet, "handback lets a pool that is being deleted go, but not before its job") {
  add_runners(GENERATE(kinds::deployment, kinds::runner_set));
  launch();
  const std::string pod = run_job({.id = 1});
  REQUIRE(await_field("pod/" + pod, ".metadata.labels.runner-autoscaler\\.dev/busy", "true") ==
          "true");
  for (int i = 0; i < 5; ++i) {
    add_deployment(fmt::format("idle{}", i), 0);
    await_field(fmt::format("rdeploy/idle{}", i), ".status.replicas", "0");
  }
  CHECK(service().stop() == 0);
  ns.kubectl({"delete", "rdeploy,runnersets", "--all", "--wait=false"});

  const Ran first = run({"handback"});
  INFO(first.output);
  CHECK(first.exit_code == 0);
  CHECK_THAT(first.output, has("once its jobs have ended"));
  CHECK(field("rdeploy,runnersets", ".items[*].metadata.name") == "ci");
  actions.finish(1);
  REQUIRE(await_field("pod/" + pod, "..exitCode", "0") == "0");
  CHECK(run({"handback"}).exit_code == 0);
  CHECK(field("rdeploy,runnersets", ".items[*].metadata.name").empty());
  CHECK(actions.killed.empty());
  CHECK(take_missing_rights() == std::set<std::string>{"list /apis/coordination.k8s.io/v1/leases"});
}

}  // namespace
}  // namespace autoscaler::test
