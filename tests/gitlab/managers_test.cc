#include "common/formats/base64.h"
#include "gitlab/options.h"
#include "runners/gitlab_runner/render/workload.h"
#include "tests/gitlab/site.h"
#include "tests/health/views.h"

namespace autoscaler::test {
namespace {

const std::string deployment = "deployment/gitlab-runner-ci";
const std::string own_token = R"("authentication":{"token":{"value":"glrt-own"}})";

// A pool with a job, as the operator leaves it.
struct Takeover : GitLabSite {
  Takeover() {
    add_runner(managed(R"("description":"R&D")"));
    id = gitlab.add({});
    const std::string owner = fmt::format(
        "ownerReferences: [{{apiVersion: gitlab.k8s.alekc.dev/v1beta2, kind: Runner, name: ci, "
        "controller: true, uid: {}}}]",
        field(runner, ".metadata.uid"));
    const auto hash =
        gitlab::hash_of({.runner_type = "group_type", .group_id = 4, .description = "R&D"});
    ns.kubectl({"patch", runner, "--type=merge",
                R"(--patch={"metadata":{"finalizers":["gitlab.k8s.alekc.dev/finalizer"]}})"});
    ns.kubectl(
        {"patch", runner, "--type=merge", "--subresource=status",
         fmt::format(
             R"(--patch={{"status":{{"ready":true,"runner_id":{},"registration_hash":"{}"}}}})", id,
             hash.str())});
    apply(fmt::format(R"({{apiVersion: v1, kind: Secret, metadata: {{name: gitlab-runner-ci, {0}}},
  stringData: {{config.toml: "concurrent = 1", authentication-token-ci: {1}}}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {{name: gitlab-runner-ci, annotations: {{config-version: theirs}}, {0}}}
spec:
  selector: {{matchLabels: {{deployment: ci}}}}
  template:
    metadata: {{labels: {{deployment: ci}}, annotations: {{config-version: theirs, system-id: r_1}}}}
    spec:
      serviceAccountName: gitlab-runner-ci
      containers:
        - {{name: runner, image: "gitlab/gitlab-runner:alpine-v19.3.0", imagePullPolicy: IfNotPresent,
           resources: {{requests: {{cpu: "0.1", memory: 128Mi}}, limits: {{memory: 256Mi}}}},
           securityContext: {{allowPrivilegeEscalation: false, capabilities: {{drop: [ALL]}}, seccompProfile: {{type: RuntimeDefault}}}}}})",
                      owner, gitlab.runners.at(id).token));
    manager = start_manager();
    start_job("ci", id);
  }

  std::string grace() const {
    return field("pod/" + manager, ".metadata.deletionGracePeriodSeconds");
  }

  std::int64_t id = 0;
  std::string manager;
};

TEST_CASE_METHOD(
    Takeover, "a take-over waits for the operator's Lease, then registers and restarts nothing") {
  TestNamespace theirs(loop);
  ns.kubectl({"create", "clusterrolebinding", theirs.name().str(),
              "--clusterrole=gitlab-runner-operator-manager-role",
              "--serviceaccount=" + theirs.name().str() + ":manager"});
  theirs.call(
      "POST", k8s::lease_resource.collection_path(theirs.name()),
      R"({"metadata":{"name":"e47991d1.k8s.alekc.dev"},"spec":{"holderIdentity":"operator","leaseDurationSeconds":3600}})");
  start(options()).await_log("the GitLab operator's manager is running");
  CHECK_THAT(status(), has("GitLab's pools are left as they are"));
  CHECK_THAT(run({"doctor"}, options()).output,
             has("scale that Deployment to 0") &&
                 has("the service has yet to write config.toml\n") &&
                 has("only 30s to finish its jobs"));
  CHECK(stored("config.toml") == "concurrent = 1");

  theirs.remove(k8s::lease_resource, "e47991d1.k8s.alekc.dev");
  await_config(gitlab.runners.at(id).token);
  edit(R"("concurrent":5)");
  await_config("concurrent = 5");
  await_ready();
  CHECK(std::ssize(gitlab.calls) == gitlab.count("POST runners/verify"));
  CHECK(field(deployment, ".metadata.generation}{.metadata.annotations.config-version") ==
        "1theirs");
  CHECK(grace().empty());

  CHECK(service().stop() == 0);
  CHECK_THAT(run({"handback"}, options()).output, has("handed back"));
  CHECK(field(deployment, ".metadata.generation") == "1");
  CHECK(field(runner, ".status.runner_id") == std::to_string(id));
}

TEST_CASE_METHOD(Takeover, "the operator's manager gets an hour for its jobs when it is replaced") {
  serve();
  edit(R"("runner_resources":{"requests":{"cpu":"2"},"limits":{"cpu":"1"}})");
  CHECK_THAT(await_failure("DeploymentFailed"), has("must be less than or equal to cpu limit"));
  CHECK(grace().empty());

  edit(
      R"("runner_resources":{"limits":{"cpu":"3"}},"runner_image_pull_policy":"Always","runner_security_context":{"runAsUser":100})");
  await_event("ManagerReplaced");
  CHECK(grace() == "3600");
  // No other pod of the old template is left to take a job.
  await([&] {
    const Names periods = split(
        field("pods", ".items[?(@.metadata.labels.deployment)].spec.terminationGracePeriodSeconds"),
        ' ');
    return std::multiset(periods.begin(), periods.end()) ==
           std::multiset<std::string>{"30", "3600"};
  });
  const std::string next = start_manager();
  CHECK(field("pod/" + next,
              ".spec.terminationGracePeriodSeconds} "
              "{.spec.containers[0]['imagePullPolicy','securityContext']} "
              "{.spec.containers[0].resources.limits") ==
        R"(3600 Always {"runAsUser":100} {"cpu":"3"})");
  CHECK(field(deployment, ".spec.selector.matchLabels") == R"({"deployment":"ci"})");
  end_pod(manager);
  CHECK(await_field(deployment, ".spec.strategy.rollingUpdate.maxUnavailable", "0") == "0");
}

TEST_CASE_METHOD(Takeover, "a deletion lets the jobs finish before the runner leaves GitLab") {
  serve();
  await_config(gitlab.runners.at(id).token);
  await_ready();
  // As `kubectl delete -f` would, with the Secret in the same file.
  ns.remove(k8s::secret_resource, "gitlab");
  ns.kubectl({"delete", runner, "--wait=false"});
  await_event("its deletion waits for the manager " + manager);
  CHECK(grace() == "3600");
  CHECK(gitlab.runners.size() == 1);
  CHECK(field("rolebinding/gitlab-runner-ci", ".metadata.name") == "gitlab-runner-ci");
  end_pod(manager);
  CHECK(await_field(runner, ".metadata.name", "").empty());
  CHECK(gitlab.runners.empty());
  CHECK(await_field("secrets,deployments", ".items[*].metadata.name", "").empty());
}

TEST_CASE_METHOD(Takeover, "a dry run says what it would do, and neither writes nor calls GitLab") {
  add_runner(managed(), "", "new");
  install_roles("controllers={gitlab},dryRun=true");
  start(options({"--dry-run"}));
  service().await_log(
      "it would create a runner for new, and write config.toml, and start a manager");
  service().await_log(R"("it would write config.toml")");
  CHECK_THAT(status(), has(R"("running":1)") && has("it is at its concurrent of 1"));
  CHECK(gitlab.calls.empty());
  CHECK(stored("config.toml") == "concurrent = 1");
}

TEST_CASE_METHOD(
    GitLabSite,
    "an orphaning deletion leaves the runner, and a new object of that name adopts it") {
  add_runner(managed());
  serve();
  await_ready();
  const std::string manager = start_manager();
  ns.kubectl({"delete", runner, "--cascade=orphan"});
  add_runner(managed());
  await_ready();
  CHECK(field(runner, ".status.runner_id") == "101");
  CHECK(field("secret/gitlab-runner-ci", ".metadata.ownerReferences[0].uid") ==
        field(runner, ".metadata.uid"));
  CHECK(field(deployment, ".metadata.ownerReferences[0].uid}{.metadata.generation") ==
        field(runner, ".metadata.uid") + '1');
  CHECK(field("pod/" + manager, ".metadata.deletionTimestamp").empty());
}

TEST_CASE_METHOD(GitLabSite, "a namespace's deletion takes its runners from GitLab") {
  add_runner(managed());
  start({.flags = {"--kubeconfig=" + LocalCluster::instance().file("admin.kubeconfig"),
                   "--controllers=gitlab", "--sync-period=1s"}});
  await_ready();
  ns.kubectl({"delete", "namespace", ns.name().str(), "--wait=false"});
  await([&] { return gitlab.runners.empty(); });
  CHECK(await_field(runner, ".metadata.name", "").empty());
}

TEST_CASE_METHOD(GitLabSite, "another program's Secret of the same name is left alone") {
  set_secret("gitlab-runner-ci", {{"token", "theirs"}});
  add_runner(managed());
  serve();
  CHECK_THAT(await_failure("ConfigSecretFailed"), has("it is another program's"));
  ns.kubectl({"delete", runner});
  CHECK(field("secret/gitlab-runner-ci", ".data") ==
        R"({"token":")" + encode_base64("theirs") + "\"}");
  CHECK(gitlab.calls.empty());
}

TEST_CASE_METHOD(
    GitLabSite,
    "extra TOML reaches its entry with no restart, and new variables replace the manager") {
  set_secret("extra",
             {{"a", "[runners.cache]\r\nType = 's3'\r\n"}, {"runner", "output_limit = 9"}});
  set_secret("env", {{"A", "1"}});
  add_multi_runner(
      {{"a", own_token}, {"b", own_token}}, "",
      R"("runner-autoscaler.dev/extra-config":"extra","runner-autoscaler.dev/env-from":"env")");
  serve();
  await_ready(multi_runner);
  const std::string child = "gitlab-mrunner-ci";
  const std::string config = stored("config.toml", child);
  CHECK(count_of("Type = \"s3\"", config) == 1);
  CHECK(count_of("output_limit", config) == 1);
  CHECK(field("deployment/" + child,
              ".spec.template.spec.containers[0].envFrom[0].secretRef.name") == "env");

  set_secret("extra", {{"a", "SecretKey = SECRET"}, {"B", ""}, {"runner", "output_limit = 10"}});
  CHECK_THAT(await_failure("ConfigRenderFailed", multi_runner),
             has("the key a of the Secret extra cannot be used: it is not TOML at line 1"));
  CHECK_THAT(stored("config.toml", child), has("Type = \"s3\"") && has("output_limit = 10"));
  await_event("the key B of the Secret extra is for no entry");
  CHECK(field("deployment/" + child, ".metadata.generation") == "1");

  set_secret("env", {{"A", "2"}});
  CHECK(await_field("deployment/" + child, ".metadata.generation", "2") == "2");
}

TEST_CASE_METHOD(GitLabSite, "the later fields place the manager, and are taken away again",
                 "[our-crds]") {
  add_runner(
      own_token +
      R"(,"limit":3,"request_concurrency":2,"runner_node_selector":{"a":"1"},"runner_tolerations":[{"operator":"Exists"}],"runner_priority_class_name":"system-node-critical",
      "runner_termination_grace_period_seconds":7200,"runner_affinity":{"podAntiAffinity":{"preferredDuringSchedulingIgnoredDuringExecution":[{"weight":1,"podAffinityTerm":{"topologyKey":"k"}}]}})");
  serve();
  await_ready();
  const std::string placement =
      ".spec.template.spec['nodeSelector','tolerations','priorityClassName','"
      "terminationGracePeriodSeconds']}{.spec.template.spec.affinity.podAntiAffinity..topologyKey";
  CHECK(field(deployment, placement) ==
        R"({"a":"1"} [{"operator":"Exists"}] system-node-critical 7200k)");
  CHECK_THAT(stored("config.toml"), has("limit = 3") && has("request_concurrency = 2"));
  edit(
      R"("runner_node_selector":{"a":null,"b":"2"},"runner_tolerations":null,"runner_affinity":null,"runner_priority_class_name":null,"runner_termination_grace_period_seconds":null)");
  await_ready();
  CHECK(field(deployment, placement) == R"({"b":"2"} 3600)");
}

TEST_CASE_METHOD(GitLabSite, "jobs run in another namespace only while a flag allows it") {
  TestNamespace builds(loop);
  const std::string allowed = "allowed-build-namespaces=" + builds.name().str();
  install_roles("controllers={gitlab},flags." + allowed);
  add_multi_runner(
      {{"home", managed()},
       {"away", managed() + R"(,"executor_config":{"pod_disruption_budget":true,"namespace":")" +
                    builds.name().str() + "\"}"}});
  const auto bindings = [&] {
    return builds.kubectl({"get", "rolebindings", "--selector=gitlab.k8s.alekc.dev/owner-uid",
                           "--output=jsonpath={.items[*].metadata.name}"});
  };
  // The operator would take this one for the pool's own.
  builds.kubectl(
      {"apply", "--filename",
       files.write("taken.yaml", R"({apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding,
    metadata: {name: gitlab-mrunner-ci, labels: {gitlab.k8s.alekc.dev/owner-uid: other}}, subjects: [{kind: ServiceAccount, name: gitlab-mrunner-ci, namespace: other}],
    roleRef: {kind: ClusterRole, name: gitlab-runner-operator-executor, apiGroup: rbac.authorization.k8s.io}})")});
  serve({"--" + allowed});
  await_ready(multi_runner);
  CHECK(split(bindings(), ' ').size() == 3);
  CHECK(builds.kubectl({"auth", "can-i", "create", "poddisruptionbudgets",
                        "--as=system:serviceaccount:" + ns.name().str() + ":gitlab-mrunner-ci"}) ==
        "yes\n");
  start_manager();
  const std::string job = start_job("away", 101, &builds);
  CHECK(service().stop() == 0);

  serve({"--watch-namespace=" + ns.name().str() + ',' + builds.name().str(),
         "--kubeconfig=" + LocalCluster::instance().file("admin.kubeconfig")});
  CHECK_THAT(await_failure("ExecutorNamespaceNotAllowed", multi_runner),
             has(R"(entry "away": --allowed-build-namespaces does not let its jobs run in)"));
  CHECK_THAT(stored("config.toml", "gitlab-mrunner-ci"), has("home") && !has("away"));
  await([&] {
    return status().find("is deleted once the jobs there have ended") != std::string::npos;
  });
  end_pod(job, &builds);
  await([&] { return bindings() == "gitlab-mrunner-ci"; });
}

TEST_CASE_METHOD(GitLabSite,
                 "an entry takes no job without its rights, and keeps none that are refused") {
  TestNamespace builds(loop);
  const std::string later = builds.name().str() + "-later";
  const auto in = [](const std::string& where) {
    return own_token + R"(,"executor_config":{"namespace":")" + where + "\"}";
  };
  const Names everywhere{"--kubeconfig=" + LocalCluster::instance().file("admin.kubeconfig"),
                         "--watch-namespace=" + ns.name().str() + ',' + builds.name().str()};
  Names flags = everywhere;
  flags.emplace_back("--allowed-build-namespaces=*");
  add_multi_runner({{"away", in(builds.name().str())}, {"nowhere", in(later)}});
  serve(flags);
  CHECK_THAT(await_failure("RBACFailed", multi_runner), has(later));
  CHECK_THAT(stored("config.toml", "gitlab-mrunner-ci"), has("away") && !has("nowhere"));
  ns.kubectl({"create", "namespace", later});
  await_config("nowhere", "gitlab-mrunner-ci");

  CHECK(service().stop() == 0);
  set_secret("gitlab-mrunner-ci", {{"runner-autoscaler.json", R"({"v":2})"}});
  serve(everywhere).await_log("deleted a RoleBinding that --allowed-build-namespaces");
  CHECK(builds
            .kubectl({"get", "rolebindings", "--selector=gitlab.k8s.alekc.dev/owner-uid",
                      "--output=jsonpath={.items[*].metadata.name}"})
            .empty());
}

TEST_CASE_METHOD(GitLabSite,
                 "each pool shows its own jobs against its concurrent, on any replica") {
  add_runner(managed(R"("tag_list":["linux","gpu"])") + R"(,"concurrent":4)");
  serve({"--enable-leader-election"});
  await_ready();
  add_multi_runner({{"ci", managed(R"("tag_list":["linux"])")}, {"own", own_token}});
  await_ready(multi_runner);
  CHECK(
      field("deployments", ".items[*].spec.selector.matchLabels") ==
      R"({"deployment":"ci","runner-autoscaler.dev/kind":"MultiRunner"} {"deployment":"ci","runner-autoscaler.dev/kind":"Runner"})");
  start_job("ci", 101);
  start_job("", 101);
  start_job("ci", 102);
  const auto labels = [&](const std::string& kind) {
    return fmt::format(R"({{namespace="{}",pool="ci",kind="{}"}})", ns.name().str(), kind);
  };
  const auto counts_them = [&] {
    return service().metric("gitlab_job_pods" + labels("Runner")) == 2 &&
           service().metric("gitlab_job_pods" + labels("MultiRunner")) == 1;
  };
  await(counts_them);
  CHECK(service().metric("gitlab_concurrent" + labels("Runner")) == 4);
  CHECK_THAT(status(), has("2 job pods, of the 4 that its concurrent allows"));
  const std::string manual = file_content(source_path("docs/gitlab.md"));
  for (const std::string& name :
       matches_of("# TYPE runner_autoscaler_([a-z_]*gitlab[a-z_]*)", metrics())) {
    CHECK_THAT(manual, has(name + '`'));
  }
  // It knows no token, and both pools have an entry of that name.
  start(options({"--enable-leader-election"}));
  await([&] { return service().metric("gitlab_job_pods" + labels("Runner")) == 3; });
  CHECK(service().metric("managing_gitlab") == 0);

  const Ran doctor = run({"doctor"}, options());
  CHECK(doctor.exit_code == 1);
  CHECK_THAT(doctor.output,
             has("ok       permissions") && has("its concurrent of 1 is below its 2 entries") &&
                 has(R"(entry "own": GitLab refuses its token)") && has("Errors: 1. Warnings: 1."));
  CHECK_THAT(run({"explain", "--tags=gpu,linux"}, options()).output,
             has("1 of 3 could take it, and 1 may") && has("it lacks gpu; it has linux"));

  CHECK(processes.front().stop() == 0);
  await([&] { return service().metric("managing_gitlab") == 1; });
  CHECK(service().stop() == 0);
  CHECK(run({"handback"}, options()).exit_code == 0);
  CHECK(field("deployments", ".items[*].metadata.name").empty());
  CHECK(gitlab.count("POST user/runners") == 2);
}

TEST_CASE_METHOD(GitLabSite, "every view tells of a GitLab job's pod that does not start") {
  add_runner(managed());
  serve();
  await_ready();
  start_manager();
  start_job("ci", 101);
  const auto [status, cause, words] = GENERATE(table<std::string, std::string, std::string>(
      {{unschedulable, "Unschedulable", "Insufficient cpu"},
       {cannot_pull, "ImagePull", "Back-off pulling image"}}));
  hold_up_first_pod(*this, json::merge(status, R"({"phase":"Pending"})"), "!deployment");
  CHECK_THAT(check_every_view(*this, options(), cause, {}), has(words));
}

TEST_CASE_METHOD(GitLabSite,
                 "GitLab's job pods count against a budget, and leave others the rest") {
  ns.add_budget("all", 3);
  ns.add_pool({.name = "github", .min = 5});
  add_runner(managed());
  serve({"--kubeconfig=" + LocalCluster::instance().file("admin.kubeconfig"),
         "--controllers=autoscaler", "--arc-lease=none"});
  await_ready();
  start_manager();
  CHECK(ns.await_replicas(3, "github") == 3);
  const std::string pod = start_job("ci", 101);
  start_job("ci", 101);
  CHECK(ns.await_replicas(1, "github") == 1);
  end_pod(pod);
  CHECK(ns.await_replicas(2, "github") == 2);
  CHECK(ns.remove_budgets());
}

TEST_CASE_METHOD(GitLabSite, "the example is served, and explained from its file", "[our-crds]") {
  const std::string example = source_path("deploy/examples/gitlab.yaml");
  const Ran ran = run_json({"explain", "--tags=gpu", "-f", example});
  CHECK(ran.exit_code == 0);
  CHECK(ran.json()["candidates"].items().at(0)["entry"].text() == "gpu");
  CHECK(run({"explain", "--tags=gpu", "--job=1"}).exit_code == 2);

  set_secret("gitlab", {{"access-token", FakeGitLab::creator},
                        {"releases-token", "glrt-own"},
                        {"ca.crt", certificate}});
  ns.apply_example("gitlab");
  edit(R"("caCertificate":{"secretKeyRef":{"name":"gitlab"}},"gitlab_instance_url":")" + url + '"',
       "multirunner/builders");
  serve();
  await_ready("multirunner/builders");
  CHECK(count_of("[[runners]]", await_config("BucketName", "gitlab-mrunner-builders")) == 3);
}

TEST_CASE_METHOD(GitLabSite,
                 "the chart's roles for managers are those that the service would make") {
  using namespace runners::gitlab_runner;
  for (const std::string_view role : {executor_role, budget_role}) {
    CHECK(field(fmt::format("clusterrole/{}", role), ".rules") ==
          json::Text(role_manifest(role).parsed().root()["rules"]).str());
  }
}

}  // namespace
}  // namespace autoscaler::test
