#include <csignal>

#include "common/formats/documents.h"
#include "k8s/leadership/lease.h"
#include "tests/e2e/scenario.h"

namespace autoscaler::test {
namespace {

struct Chart : Scenario {
  Chart() {
    ns.kubectl(
        {"label", "namespace", ns.name().str(), "pod-security.kubernetes.io/enforce=restricted"});
  }

  std::string helm(std::vector<std::string> arguments) const {
    arguments.insert(arguments.begin(),
                     {deploy_tool("helm"), "--namespace=" + ns.name().str(),
                      "--kubeconfig=" + LocalCluster::instance().file("admin.kubeconfig")});
    return run_command(arguments);
  }

  void install(const std::string& values) const {
    helm({"upgrade", "--install", "runner-autoscaler", source_path("deploy/chart"), "--values",
          files.write("values.yaml", values)});
  }

  // What the kubelet would give the container, as the chart's account. Only addresses and paths
  // differ.
  ServiceProcess::Options pod() const {
    auto options =
        as_account(field("deploy/runner-autoscaler", ".spec.template.spec.serviceAccountName"));
    const auto variables = must(json::Document::parse(
        field("deploy/runner-autoscaler", ".spec.template.spec.containers[0].env")));
    for (const json::Value variable : variables.root().items()) {
      options.environment[variable["name"].text()] = variable["value"].text();
    }
    options.environment.at("RUNNER_AUTOSCALER_GITHUB_SECRET_DIR") = files.path();
    if (options.environment.contains("RUNNER_AUTOSCALER_GITHUB_WEBHOOK_SECRET_FILE")) {
      options.environment["RUNNER_AUTOSCALER_GITHUB_WEBHOOK_SECRET_FILE"] =
          files.write("secret", std::string(webhook_secret));
    }
    return options;
  }

  // Whether the chart's account may do that, here or in the namespace `where`.
  bool may(const std::string& verb, const std::string& resource,
           const std::string& where = "") const {
    return Child({LocalCluster::instance().file("kubectl"), "auth", "can-i", verb, resource,
                  "--namespace=" + (where.empty() ? ns.name().str() : where),
                  "--as=system:serviceaccount:" + ns.name().str() + ":runner-autoscaler"})
               .wait() == 0;
  }

  std::string in_this_namespace() const {
    return fmt::format("shutdownDelaySeconds: 0\nwatchNamespace: {}\n", ns.name().str());
  }
};

TEST_CASE("the plain manifests are in step with the chart, and the chart with the program") {
  Child check({source_path("scripts/render-manifests"), "--check"}, process_environment());
  const int exit_code = check.wait(10min);
  INFO(check.output());
  CHECK(exit_code == 0);
  const std::string version = split(run_command({service_binary(), "--version"}), '/').back();
  for (const std::string file : {"install.yaml", "arc/swap/kustomization.yaml"}) {
    CHECK_THAT(file_content(source_path("deploy/" + file)), has("runner-autoscaler:" + version));
  }
  CHECK_THAT(run_command({LocalCluster::instance().file("kubectl"), "apply", "--server-side",
                          "--dry-run=server", "--filename", source_path("deploy/install.yaml")}),
             has("deployment.apps/runner-autoscaler") && !has("Warning"));
}

TEST_CASE_METHOD(Chart,
                 "the chart installs with its defaults, and its pod is admitted as restricted") {
  install("{}");
  CHECK(field("deploy/runner-autoscaler", ".spec.replicas") == "2");
  CHECK(field("pdb/runner-autoscaler", ".spec.maxUnavailable") == "1");
  const std::string spec = field("deploy/runner-autoscaler", ".spec.template.spec");
  CHECK_THAT(spec,
             has(R"("secretName":"runner-autoscaler")") && has(R"("readOnlyRootFilesystem":true)"));
  const auto create = [&](const std::string& pod_spec) {
    return must(loop.run(ns.send("POST", k8s::pod_resource.collection_path(ns.name()),
                                 R"({"metadata":{"generateName":"p"},"spec":)" + pod_spec + '}')))
        .status;
  };
  CHECK(create(spec) == 201);
  CHECK(create(json::merge(spec, R"({"securityContext":null})")) == 403);
  CHECK(may("patch", "hra", "default"));
  CHECK_FALSE(may("get", "secrets"));
  CHECK_FALSE(may("get", "leases/another", "default"));

  ns.call("POST", "/apis/apiextensions.k8s.io/v1/customresourcedefinitions",
          R"({"metadata":{"name":"servicemonitors.monitoring.coreos.com"},
      "spec":{"group":"monitoring.coreos.com","scope":"Namespaced","names":{"kind":"ServiceMonitor","plural":"servicemonitors"},
      "versions":[{"name":"v1","served":true,"storage":true,"schema":{"openAPIV3Schema":{"type":"object","x-kubernetes-preserve-unknown-fields":true}}}]}})");
  ns.kubectl({"wait", "--for=condition=Established", "crd/servicemonitors.monitoring.coreos.com"});
  install(
      R"({ingress: {enabled: true, host: ci.example.com, tlsSecret: public, className: nginx}, tls: {existingSecret: inner},
      serviceMonitor: {enabled: true, labels: {release: x}}, flags: {github-hook: [app, orgs/a/hooks/1], queue-limit: 2000000},
      image: {tag: 1234567}, nodeSelector: {a: b}, podLabels: {c: d}, extraEnv: [{name: TZ, value: UTC}]})");
  CHECK(field("deploy/runner-autoscaler", "..image") == "runner-autoscaler:1234567");
  CHECK(field("ingress/runner-autoscaler", ".spec.tls[0].hosts[0]") == "ci.example.com");
  CHECK(field("service/runner-autoscaler", ".spec.ports[*].port") == "443");
  const auto selector = must(json::Document::parse(
      field("servicemonitor/runner-autoscaler", ".spec.selector.matchLabels")));
  Names labels;
  for (const auto& [key, value] : selector.root().members()) {
    labels.push_back(fmt::format("{}={}", key, value.text()));
  }
  CHECK(ns.kubectl({"get", "services", "--output=name", "--selector=" + join(labels, ",")}) ==
        "service/runner-autoscaler-metrics\n");
  CHECK(pod().environment.at("RUNNER_AUTOSCALER_GITHUB_HOOK") == "app,orgs/a/hooks/1");
  CHECK(pod().environment.at("RUNNER_AUTOSCALER_QUEUE_LIMIT") == "2000000");
  CHECK(create(field("deploy/runner-autoscaler", ".spec.template.spec")) == 201);
  CHECK_THROWS(install("flags: {watch-namespace: x}"));
  CHECK_THROWS(install("controllers: [webhooks]"));
  CHECK_THROWS(install("dryrun: true"));
}

TEST_CASE_METHOD(Chart, "each choice of controllers gets the role that it needs, and no more") {
  const std::string choice =
      GENERATE(as<std::string>(), "controllers: [webhook, autoscaler]", "controllers: [webhook]",
               "controllers: [autoscaler]", "dryRun: true");
  CAPTURE(choice);
  const bool dry_run = choice.starts_with("dry");
  const bool scales = choice.ends_with("autoscaler]");
  ns.add_pool({.min = 1});
  install(in_this_namespace() + fmt::format("arcLease: {}/manager\n", ns.name().str()) + choice);
  CHECK_THAT(run({"doctor"}, pod()).output, has("ok       permissions"));
  CHECK_FALSE(may("list", "hra", "default"));
  CHECK(may("patch", "runnerdeployments") == scales);
  CHECK(may("patch", "hra") == !dry_run);
  CHECK(may("create", "leases") == !dry_run);

  start(pod());
  if (choice != "controllers: [autoscaler]") {
    CHECK_THAT(deliver({}), has("scaled ci by 1"));
  }
  if (scales) {
    await_event("ScaledUp");
    ns.call(
        "POST", k8s::lease_resource.collection_path(ns.name()),
        R"({"metadata":{"name":"manager"},"spec":{"holderIdentity":"arc","leaseDurationSeconds":600}})");
    service().await_log("not scaling");
  }
  CHECK(service().stop() == 0);
  // Budgets are cluster-wide, so a role for one namespace goes without them.
  for (const std::string& line : split(service().child().output(), '\n')) {
    CAPTURE(line);
    CHECK((line.find("answered 403") == std::string::npos ||
           line.find("runnerbudgets") != std::string::npos));
  }
}

TEST_CASE("for scale sets, the chart has their CRDs and that of budgets alone") {
  const std::string rendered =
      run_command({deploy_tool("helm"), "template", "runner-autoscaler",
                   source_path("deploy/chart"), "--set=controllers={scale-sets}"});
  CHECK(count_of("kind: CustomResourceDefinition", rendered) == 4);
  CHECK_THAT(rendered, has("name: runnerbudgets."));
  CHECK_THAT(rendered, !has("summerwind") && !has("github_webhook_secret_token"));
}

TEST_CASE_METHOD(
    Chart, "with runners, the chart has the rights to make pods, and the CRDs that are missing") {
  const std::string values = in_this_namespace() + "controllers: [webhook, autoscaler, runners]\n";
  const std::string rendered = helm(
      {"template", source_path("deploy/chart"), "--values", files.write("values.yaml", values)});
  CHECK(count_of("kind: CustomResourceDefinition", rendered) == 6);
  CHECK(count_of("helm.sh/resource-policy: keep", rendered) == 6);

  const std::string crd = "crd/runnerreplicasets.actions.summerwind.dev";
  ns.kubectl({"delete", crd});
  install(values);
  install(values + "rbac: {runnerAccounts: false}");
  CHECK(count_of("kind: CustomResourceDefinition",
                 helm({"get", "manifest", "runner-autoscaler"})) == 1);
  CHECK(may("create", "pods"));
  CHECK_FALSE(may("create", "pods", "default"));
  CHECK_FALSE(may("create", "roles"));
  helm({"uninstall", "runner-autoscaler"});
  CHECK(field(crd, ".metadata.deletionTimestamp").empty());
}

TEST_CASE_METHOD(Chart,
                 "a pool that needs rights which no value has asked for is told which to set") {
  ns.add_pool({.min = 1});
  ns.patch(summerwind::deployment_resource, "ci",
           R"({"spec":{"template":{"spec":{"containerMode":"kubernetes","workVolumeClaimTemplate":
           {"storageClassName":"x","accessModes":["ReadWriteOnce"],"resources":{}}}}}})");
  ns.kubectl({"create", "secret", "generic", "app", "--from-literal=github_token=t0ken"});
  ns.kubectl({"create", "secret", "generic", "harmless", "--from-literal=colour=blue"});
  const std::string values = in_this_namespace() + "controllers: [autoscaler, runners]\n";
  install(values);
  auto options = pod();
  const auto of_github = with_github({default_group});
  options.flags.push_back(of_github.flags.front());
  options.environment.insert(of_github.environment.begin(), of_github.environment.end());
  start(options);
  CHECK_THAT(await_event("FailedCreate"), has("rbac.runnerAccounts=true"));
  CHECK_THAT(run({"doctor"}, options).output,
             has("it gets no pod: containerMode kubernetes needs an account") &&
                 has("Secret " + ns.key("app").str() + ": the jobs of RunnerDeployment") &&
                 !has("harmless") && !has("t0ken"));

  install(values + "rbac: {runnerAccounts: true}");
  CHECK(loop.eventually([&] {
    return !ns.kubectl({"get", "rolebindings", "--output=name",
                        "--selector=!app.kubernetes.io/managed-by"})
                .empty();
  }));
  CHECK_THAT(run({"doctor"}, options).output, !has("it gets no pod"));
}

TEST_CASE_METHOD(Chart, "a release for some namespaces serves those, though one is taken away") {
  TestNamespace second(loop);
  TestNamespace unwatched(loop);
  ns.add_pool({});
  second.add_pool({.labels = {"second"}});
  unwatched.add_pool({.labels = {"third"}});
  const std::string both = ns.name().str() + ',' + second.name().str();
  install("shutdownDelaySeconds: 0\narcLease: none\nwatchNamespace: [" + both + ']');
  CHECK(may("patch", "hra", second.name().str()));
  CHECK_FALSE(may("list", "hra", unwatched.name().str()));
  auto options = pod();
  CHECK(options.environment.at("RUNNER_AUTOSCALER_WATCH_NAMESPACE") == both);
  options.flags.push_back("--watch-namespace=" + both);
  CHECK_THAT(run({"doctor"}, options).output,
             has("ok       permissions") && has("all 2 are set up correctly"));
  start(options);
  deliver({.id = 1});
  deliver({.id = 2, .labels = {"second"}});
  CHECK_THAT(deliver({.id = 3, .labels = {"third"}}), has(no_pool));
  CHECK(ns.await_replicas(1) == 1);
  CHECK(second.await_replicas(1) == 1);
  CHECK(service().stop() == 0);

  second.kubectl({"delete", "rolebindings", "--all"});
  start(options);
  CHECK(deliver({.id = 4}) == "scaled ci by 1");
  CHECK_THAT(deliver({.id = 5, .labels = {"second"}}), has(no_pool));
  CHECK_THAT(
      run({"doctor"}, options).output,
      has("may not get, list, watch, patch horizontalrunnerautoscalers in " + second.name().str()));
}

TEST_CASE_METHOD(Chart, "a rollout drops no delivery, though the stopping pod still gets some") {
  ns.add_pool({.max = 1000});
  install(fmt::format("shutdownDelaySeconds: 3\nwatchNamespace: {}\n", ns.name().str()));
  CHECK(field("deploy/runner-autoscaler", ".spec.strategy.rollingUpdate.maxUnavailable") == "0");
  CHECK(field("deploy/runner-autoscaler", ".spec.template.spec.terminationGracePeriodSeconds") ==
        "18");
  ServiceProcess& old = start(pod());
  old.await_log(R"("msg":"leading")");
  start(pod());
  old.child().signal(SIGTERM);
  old.await_log("shutting down");
  CHECK(old.get(old.metrics_url() + "/readyz").status == 503);
  int sent = 0;
  for (const MonoTime noticed = loop->now() + 1s; loop->now() < noticed && sent < 900;) {
    ++sent;
    REQUIRE(old.deliver({.id = sent}).status == 200);
  }
  deliver({.id = ++sent});
  CHECK(old.child().wait() == 0);
  CHECK(ns.await_replicas(sent) == sent);
}

TEST_CASE_METHOD(Scenario,
                 "the recipe swaps ARC's webhook server, and none of its other programs") {
  const auto deployment = [](const std::string& name, const std::string& container) {
    return fmt::format(R"(---
apiVersion: apps/v1
kind: Deployment
metadata: {{name: {}}}
spec: {{template: {{spec: {{containers: [{{name: {}, image: "arc:v0.27.6", command: [/{}]}}, {{name: proxy, image: proxy}}]}}}}}}
)",
                       name, container, container);
  };
  files.write("arc.yaml", deployment("arc", "manager") +
                              deployment("arc-github-webhook-server", "github-webhook-server") +
                              deployment("arc-actions-metrics-server", "actions-metrics-server"));
  files.write("swap/kustomization.yaml",
              file_content(source_path("deploy/arc/swap/kustomization.yaml")));
  files.write("kustomization.yaml",
              "resources: [arc.yaml]\ncomponents: [swap]\nimages: [{name: runner-autoscaler, "
              "newName: example.com/ours}]\n");
  for (const SavedDocument& each :
       must(parse_documents(ns.kubectl({"kustomize", files.path()}), "output"))) {
    const bool is_server = each.json.find("/github-webhook-server") != std::string::npos;
    CAPTURE(each.json);
    CHECK(count_of("example.com/ours:", each.json) == (is_server ? 1 : 0));
    CHECK(count_of("arc:v0.27.6", each.json) == (is_server ? 0 : 1));
    CHECK(count_of(R"("image":"proxy")", each.json) == 1);
  }
  CHECK_THAT(ns.kubectl({"kustomize", files.path()}),
             has("name: arc-github-webhook-server") && has("/readyz"));

  ns.kubectl({"apply", "--filename", source_path("deploy/arc/optional-role.yaml")});
  const std::string account =
      "actions-runner-system:actions-runner-controller-github-webhook-server";
  CHECK(ns.kubectl({"auth", "can-i", "watch", "pods", "--as=system:serviceaccount:" + account}) ==
        "yes\n");
}

TEST_CASE_METHOD(Chart, "the chart takes a nodePort") {
  install("service: {type: NodePort, nodePort: 31987}");
  CHECK(field("service/runner-autoscaler", ".spec.ports[0].nodePort") == "31987");
  helm({"uninstall", "runner-autoscaler"});
  CHECK_THROWS_WITH(install("service: {nodePort: 31987}"), has("needs service.type"));
}

TEST_CASE("the chart installs the alerts and dashboards of its controllers") {
  const std::string rendered = run_command(
      {deploy_tool("helm"), "template", source_path("deploy/chart"),
       "--show-only=templates/monitoring.yaml",
       "--set=controllers={scale-sets},prometheusRule.enabled=true,dashboards.enabled=true"});
  const TempDir files;
  const auto documents = must(read_documents(files.write("rendered.yaml", rendered)));
  REQUIRE(documents.size() == 2);
  CHECK(must(json::Document::parse(documents[0].json))
            .root()["data"]["runner-autoscaler.json"]
            .text() == file_content(source_path("deploy/monitoring/dashboard.json")));
  const std::string rules =
      json::Text(must(json::Document::parse(documents[1].json)).root()["spec"]).str();
  CHECK_THAT(rules, has("poll_age_seconds") && has("{{ $labels.pool }}") && !has("gitlab"));
  CHECK_THAT(
      run_command({deploy_tool("promtool"), "check", "rules", files.write("rules.yaml", rules)}),
      has("SUCCESS"));
}

}  // namespace
}  // namespace autoscaler::test
