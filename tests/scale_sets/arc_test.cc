// Scale sets beside ARC: its charts, taking over from it, and handing back.
#include <csignal>
#include <filesystem>

#include "tests/scale_sets/set_fleet.h"

namespace autoscaler::test {
namespace {

// What ARC leaves when its controller stops: a set with a listener and two runners, of which the
// first has job 1.
struct ArcsSet : SetFleet {
  ArcsSet() {
    FakeScaleSets::Set& set = sets.add({.scope = "orgs/acme", .name = "ci", .labels = {"ci"}});
    sets.open_session(set);
    add_set(R"("minRunners":1)");
    ns.kubectl({"annotate", the_set, fmt::format("runner-scale-set-id={}", set.id)});
    ns.kubectl({"label", the_set, "app.kubernetes.io/version=0.9.3"});

    // Go writes the fields that are empty.
    const std::string spec = fmt::format(
        R"({{githubConfigUrl: "{}/acme", githubConfigSecret: github, runnerScaleSetId: {}, metadata: {{}},
        githubServerTLS: {{certificateFrom: {{configMapKeyRef: {{name: github, key: ca.crt}}}}}},
        spec: {{containers: [{{name: runner, image: "runner:1", resources: {{}}}}]}}}})",
        github_url, set.id);
    add("EphemeralRunnerSet", "ci-arc", owned_by("AutoscalingRunnerSet", "ci"),
        "{replicas: 2, patchID: 3, ephemeralRunnerSpec: " + spec + '}');
    actions.queue({.id = 1});
    for (const std::string name : {"ci-arc-runner-busy", "ci-arc-runner-idle"}) {
      add_runner(name, spec, *sets.issue(set, name));
    }
    add("AutoscalingListener", "ci-arc-listener",
        "finalizers: [autoscalinglistener.actions.github.com/finalizer]",
        fmt::format("{{autoscalingRunnerSetName: ci, autoscalingRunnerSetNamespace: {}, "
                    "ephemeralRunnerSetName: ci-arc}}",
                    ns.name().str()));
    // ARC has taken the news so far.
    set.events.clear();
  }

  std::string owned_by(const std::string& kind, const std::string& name) const {
    return fmt::format(
        "ownerReferences: [{{apiVersion: actions.github.com/v1alpha1, kind: {}, name: {}, uid: {}, "
        "controller: true}}]",
        kind, name, field(to_lower(kind) + '/' + name, ".metadata.uid"));
  }

  void add(const std::string& kind, const std::string& name, const std::string& metadata,
           const std::string& spec) const {
    apply(fmt::format(
        "apiVersion: actions.github.com/v1alpha1\nkind: {}\nmetadata: {{name: {}, {}}}\nspec: {}",
        kind, name, metadata, spec));
  }

  void add_runner(const std::string& name, const std::string& spec,
                  const FakeActions::Issued& issued) {
    add("EphemeralRunner", name,
        owned_by("EphemeralRunnerSet", "ci-arc") +
            ", finalizers: [ephemeralrunner.actions.github.com/finalizer]",
        spec);
    ns.kubectl({"patch", "ephemeralrunner", name, "--subresource=status", "--type=merge",
                fmt::format(R"(--patch={{"status":{{"runnerId":{}}}}})", issued.id)});
    apply(fmt::format(R"(apiVersion: v1
kind: Pod
metadata: {{name: {}, labels: {{actions-ephemeral-runner: "True"}}, {}}}
spec: {{containers: [{{name: runner, image: "runner:1",
  env: [{{name: ACTIONS_RUNNER_INPUT_JITCONFIG, value: {}}}]}}]}})",
                      name, owned_by("EphemeralRunner", name), issued.config));
    await([&] { return !actions.listing(name)->offline; });
  }

  void start_arc() const {
    apply(R"(apiVersion: v1
kind: Pod
metadata: {name: arc, labels: {app.kubernetes.io/part-of: gha-rs-controller}}
spec: {containers: [{name: manager, image: "gha-runner-scale-set-controller:0.14.2"}]})");
  }

  // Its listener's pod closes the session as it stops.
  void take_over() {
    CHECK(await_field("autoscalinglisteners", ".items[*].kind", "").empty());
    sets.forget_session(*sets.find("ci"));
    await_session();
  }
};

TEST_CASE_METHOD(ArcsSet, "nothing is done while ARC runs, and then its runners are kept",
                 "[e2e]") {
  start_arc();
  const auto state = [&] {
    return field("autoscalingrunnersets,ephemeralrunnersets,ephemeralrunners,autoscalinglisteners",
                 ".items[*].metadata.resourceVersion") +
           field("pods,poddisruptionbudgets", ".items[*].metadata.annotations}{.items[*].kind");
  };
  const std::string before = state();
  serve();
  await_event("another controller of scale sets runs in the pod");
  CHECK(state() == before);

  ns.remove(k8s::pod_resource, "arc");
  take_over();
  await_event("TakenOver");
  CHECK(await_field(the_set, ".status.runningEphemeralRunners", "2") == "2");
  CHECK(field("ephemeralrunnersets", ".items[*].metadata.name") == "ci-arc");
  CHECK(kubelet.created == 2);
  CHECK(run(2) == "ci-arc-runner-idle");

  // If it returns, it gets the session.
  start_arc();
  await([&] { return sets.find("ci")->session.empty(); });
}

TEST_CASE_METHOD(ArcsSet, "a runner of ARC's whose job it never noted is not taken for idle") {
  edit_set(R"("minRunners":0,"maxRunners":0)");
  serve();
  take_over();
  CHECK(await_runners(1) == Names{"ci-arc-runner-busy"});
  actions.finish(1);
  CHECK(remains().empty());
}

TEST_CASE_METHOD(SetFleet, "handback leaves a set as ARC expects it, and kills no job", "[e2e]") {
  add_set();
  ns.kubectl({"label", the_set, "app.kubernetes.io/version=0.14.2"});
  serve({"--sync-period=1h"});
  const std::string busy = run(1);
  await_field("pod/" + busy, ".metadata.labels.runner-autoscaler\\.dev/busy", "true");
  service().child().signal(SIGKILL);
  service().child().wait();

  CHECK(Scenario::run({"handback", "--dry-run"}, options()).exit_code == 0);
  CHECK_FALSE(sets.find("ci")->session.empty());
  const Ran done = Scenario::run({"handback"}, options());
  INFO(done.output);
  CHECK(done.exit_code == 0);
  CHECK(sets.find("ci")->session.empty());
  CHECK(field("ephemeralrunner/" + busy, ".status.runnerId") ==
        std::to_string(actions.listing(busy)->id));
  CHECK_THAT(field("pod/" + busy, ".metadata.labels"), !has("/busy"));
  CHECK_THAT(
      field("autoscalingrunnersets,ephemeralrunnersets,ephemeralrunners,pods", "..finalizers"),
      !has("runner-autoscaler"));
  CHECK(field("poddisruptionbudgets", ".items[*].kind").empty());
  CHECK(actions.runner_of(1) == busy);
}

TEST_CASE_METHOD(SetFleet, "as /manager under ARC's stock role, it serves and removes a release",
                 "[set-charts]") {
  const auto charts = external_data("scale-set-charts");
  if (!charts) {
    SKIP("EXTERNAL_TEST_DATA has no scale-set-charts/");
  }
  const std::string mode = GENERATE(as<std::string>(), "dind", "kubernetes", "kubernetes-novolume");
  CAPTURE(mode);
  const std::string here = ns.name().str();
  install("arc", *charts + "/gha-runner-scale-set-controller",
          {"--set=flags.watchSingleNamespace=" + here});
  install("ci", *charts + "/gha-runner-scale-set",
          {"--kube-version=1.31", "--values",
           files.write("values.yaml", fmt::format(R"(
githubConfigUrl: {}/acme
githubConfigSecret: {{github_token: PERSONALTOKEN}}
githubServerTLS: {{certificateFrom: {{configMapKeyRef: {{name: github, key: ca.crt}}}}}}
controllerServiceAccount: {{name: arc-gha-rs-controller, namespace: {}}}
containerMode:
  type: {}
  kubernetesModeWorkVolumeClaim: {{accessModes: [ReadWriteOnce], resources: {{requests: {{storage: 1Gi}}}}}})",
                                                  github_url, here, mode))});
  ServiceProcess::Options stock = options({}, "arc-gha-rs-controller");
  std::erase(stock.flags, "--controllers=scale-sets");
  for (std::string& flag : split(field("deployment/arc-gha-rs-controller", "..args[*]"), ' ')) {
    stock.flags.push_back(std::move(flag));
  }
  stock.flags.emplace_back("--log-format=json");
  std::filesystem::create_symlink(service_binary(), stock.program = files / "manager");
  start(stock);

  const std::string busy = run(1);
  await([&] { return count_of("busy-since", ns.get(scale_set::runner_resource, busy)) > 0; });
  CHECK_THAT(ns.get(k8s::pod_resource, busy),
             has(mode == "dind" ? "docker:dind" : "CONTAINER_HOOKS"));
  CHECK(count_of("may not be patched", service().child().output()) == 1);
  if (mode != "dind") {
    ns.kubectl({"run", "job", "--image=job", "--labels=runner-pod=" + busy});
  }

  // As `helm uninstall` does.
  ns.kubectl({"delete", "autoscalingrunnersets,secrets,serviceaccounts,roles,rolebindings",
              "--selector=app.kubernetes.io/part-of=gha-rs", "--wait=false"});
  actions.finish(1);
  CHECK(remains().empty());
  CHECK(await_field("autoscalingrunnersets,pods", ".items[*].kind", "").empty());
  CHECK_THAT(ns.kubectl({"get", "secrets,serviceaccounts,roles,rolebindings"}), !has("ci-gha-rs"));
  CHECK(sets.sets.empty());
}

TEST_CASE_METHOD(SetFleet, "ARC's runner chart finds our Deployment and its account",
                 "[set-charts]") {
  const auto charts = external_data("scale-set-charts");
  if (!charts) {
    SKIP("EXTERNAL_TEST_DATA has no scale-set-charts/");
  }
  install("runner-autoscaler", source_path("deploy/chart"),
          {"--set=installCRDs=false,controllers={scale-sets},watchNamespace=" + ns.name().str()});
  const std::string rendered = run_command(
      {deploy_tool("helm"), "template", "ci", *charts + "/gha-runner-scale-set", "--dry-run=server",
       "--kubeconfig=" + LocalCluster::instance().file("admin.kubeconfig"),
       "--namespace=" + ns.name().str(), "--show-only=templates/manager_role_binding.yaml",
       "--set=githubConfigUrl=https://github.invalid/acme,githubConfigSecret=github"});
  CHECK_THAT(rendered, has(" runner-autoscaler\n"));
}

TEST_CASE_METHOD(SetFleet, "a chart's object is let go once its set stops naming it") {
  const std::string annotation = "actions.github.com/cleanup-no-permission-service-account-name";
  apply(R"({apiVersion: v1, kind: ServiceAccount,
      metadata: {name: old, finalizers: [actions.github.com/cleanup-protection]}})");
  add_set();
  ns.kubectl({"annotate", the_set, annotation + "=old"});
  serve();
  await_session();
  ns.kubectl({"annotate", the_set, annotation + '-'});
  CHECK(await_field("serviceaccount/old", ".metadata.finalizers", "").empty());
}

// The role has no right to ARC's legacy kinds, so it shows that none is needed.
TEST_CASE_METHOD(SetFleet,
                 "alone, it is ready with no legacy kind, webhook secret or credentials") {
  ServiceProcess::Options alone = options();
  alone.environment["GITHUB_WEBHOOK_SECRET_TOKEN"] = "";
  start(alone).await_log("managing scale sets");
  CHECK(service().get(service().metrics_url() + "/readyz").status == 200);
  never_logged.insert("summerwind");
}

}  // namespace
}  // namespace autoscaler::test
