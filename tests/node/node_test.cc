// Our image and chart on a real kubelet, with jobs in real containers.

#include "tests/node/node.h"

namespace autoscaler::test {
namespace {

const std::string busy_label = R"(.metadata.labels.runner-autoscaler\.dev/busy)";

TEST_CASE_METHOD(OnNode, "a webhook brings a pod, which runs its job and goes") {
  add_deployment("main", 0);
  add_hra("main", "RunnerDeployment", 0);
  const std::int64_t job = queue_job("main");
  const std::string runner = runner_of(job);
  await_field("pod/" + runner, ".status.containerStatuses[*].ready", "true true");
  finish(job);
  await_field("pods,runners,secrets", ".items", "[]");
  CHECK(node.actions.listing(runner) == nullptr);
  CHECK_THAT(kubectl({"get", "events", "--field-selector=type=Warning,involvedObject.name=main"}),
             has("No resources"));
}

// scripts/bench repeats this, and reads the times that it prints.
TEST_CASE_METHOD(OnNode, "a job starts at once on a spare runner, and else waits for a pod",
                 "[wait]") {
  using Clock = std::chrono::steady_clock;
  const auto time_until = [&](const std::function<bool()>& is_done,
                              Clock::time_point began = Clock::now()) {
    await(is_done);
    return std::chrono::duration<double, std::milli>(Clock::now() - began).count();
  };
  const auto time_job = [&](const std::string& pool) {
    const auto began = Clock::now();
    const std::int64_t job = queue_job(pool);
    const double taken = time_until([&] { return !node.actions.runner_of(job).empty(); }, began);
    finish(job);
    return taken;
  };
  for (const std::string pool : {"cold", "warm"}) {
    add_deployment(pool, 0, "dockerEnabled: false");
    add_hra(pool, "RunnerDeployment", 0);
  }
  kubectl({"annotate", "hra", "warm", "runner-autoscaler.dev/start-at-once=90%",
           "runner-autoscaler.dev/max-spare=1"});
  time_job("warm");
  const auto await_only_the_spare = [&] {
    await_output({"get", "pods", "--output=jsonpath={.items[*].metadata.name}"},
                 [&](const std::string& pods) {
                   const auto* listing = node.actions.listing(pods);
                   return pods.starts_with("warm-") && listing != nullptr && !listing->busy;
                 });
  };
  node.github.admit("orgs/acme", "bare");
  const std::string bare_pod =
      files.write("bare.json", R"({"apiVersion":"v1","kind":"Pod","metadata":{"name":"bare"},
    "spec":{"terminationGracePeriodSeconds":2,"restartPolicy":"Never","containers":[{"name":"runner","image":"localhost/runner:test","env":[
      {"name":"GITHUB_URL","value":"http://10.88.0.1:8000"},{"name":"RUNNER_NAME","value":"bare"},{"name":"RUNNER_ORG","value":"acme"},
      {"name":"RUNNER_TOKEN","value":"bare"},{"name":"RUNNER_LABELS","value":"bare"},{"name":"DOCKER_ENABLED","value":"false"}]}]}})");
  const auto rounds = parse_integer(value_of(process_environment(), "WAIT_ROUNDS")).value_or(1);
  for (int round = 0; round < rounds; ++round) {
    await_only_the_spare();
    // It is not timed, since kubectl takes longer to start than the write does.
    kubectl({"create", "--raw", "/api/v1/namespaces/" + ns + "/pods", "--filename", bare_pod});
    const double bare = time_until([&] { return node.actions.listing("bare") != nullptr; });
    kubectl({"delete", "pod", "bare"});
    std::erase_if(node.github.runners["orgs/acme"],
                  [](const auto& each) { return each.name == "bare"; });
    const double cold = time_job("cold");
    await_only_the_spare();
    const double warm = time_job("warm");
    CHECK(warm < cold / 2);
    fmt::print("\nwaits: {} {} {}\n", bare, cold, warm);
  }
  kubectl({"delete", "hra,runnerdeployments", "--all"});
}

TEST_CASE_METHOD(OnNode, "a scale set's job runs in a pod, which no eviction takes, and goes") {
  kubectl({"create", "secret", "generic", "github", "--from-literal=github_token=t"});
  apply(
      R"({apiVersion: actions.github.com/v1alpha1, kind: AutoscalingRunnerSet, metadata: {name: set},
    spec: {githubConfigUrl: "http://10.88.0.1:8000/acme", githubConfigSecret: github,
      template: {spec: {containers: [{name: runner, image: "localhost/runner:test"}]}}}})");
  const std::int64_t job = queue_job("set");
  const std::string runner = runner_of(job);
  await_field("pod/" + runner, busy_label + "}{.status.phase", "trueRunning");
  const std::string eviction = files.write(
      "eviction.json",
      R"({"apiVersion":"policy/v1","kind":"Eviction","metadata":{"name":")" + runner + "\"}}");
  CHECK_THROWS_WITH(kubectl({"create", "--filename", eviction, "--raw",
                             fmt::format("/api/v1/namespaces/{}/pods/{}/eviction", ns, runner)}),
                    has("disruption budget"));

  kubectl({"delete", "autoscalingrunnerset", "set", "--wait=false"});
  await_event(runner + " is busy, and is left to finish");
  finish(job);
  await_field("pods,ephemeralrunners,autoscalingrunnersets", ".items", "[]");
  await_field("secrets", ".items[*].metadata.name", "github");
  CHECK(node.sets.sets.empty());
}

TEST_CASE_METHOD(OnNode,
                 "a pod that its kubelet shows as unstarted keeps its job through any change") {
  const std::string cause = GENERATE(as<std::string>(), "pull", "hook");
  const std::string sidecar =
      cause == "pull" ? fmt::format(R"(image: "{}")", Node::slow_image)
                      : fmt::format(R"(image: "localhost/docker:test", command: [sleep, "3600"],
                            lifecycle: {{postStart: {{exec: {{command: [wget, -qO-, "{}"]}}}}}})",
                                    Node::slow_url);
  const std::string plain = "dockerEnabled: false, terminationGracePeriodSeconds: 2, ";
  node.is_slow = true;
  std::map<std::string, std::int64_t> jobs;
  for (const std::string change : {"rollout-", "shrink-", "delete-"}) {
    add_deployment(change + cause, 1,
                   fmt::format("{}sidecarContainers: [{{name: slow, {}}}]", plain, sidecar));
  }
  // The others show that it takes no webhook.
  add_hra("rollout-" + cause, "RunnerDeployment", 1);
  for (const std::string change : {"rollout-", "shrink-", "delete-"}) {
    jobs[change] = queue_job(change + cause);
  }
  Names runners;
  for (const auto& [change, job] : jobs) {
    runners.push_back(runner_of(job));
  }

  add_deployment("rollout-" + cause, 1, plain);
  kubectl({"patch", "hra", "rollout-" + cause, "--type=merge",
           R"(--patch={"spec":{"maxReplicas":1}})"});
  kubectl({"patch", "rdeploy", "shrink-" + cause, "--type=merge",
           R"(--patch={"spec":{"replicas":0}})"});
  kubectl({"delete", "rdeploy", "delete-" + cause, "--wait=false"});
  for (const std::string& runner : runners) {
    await_event(runner + " is busy, and is left to finish");
  }
  const int lists = node.github.calls.runner_pages;
  await([&] { return node.github.calls.runner_pages >= lists + 2; });
  for (const std::string& runner : runners) {
    CHECK(field("pod/" + runner,
                ".status.containerStatuses[0].state.waiting.reason}{.metadata.deletionTimestamp") ==
          "ContainerCreating");
  }
  for (const auto& [change, job] : jobs) {
    finish(job);
  }
  node.is_slow = false;
  await_field("pods", ".items[*].metadata.labels.runner-deployment-name", "rollout-" + cause);
}

TEST_CASE_METHOD(
    OnNode, "an evryfs pool replaces a pod whose runner restarts, and goes only after its job") {
  apply(
      R"({apiVersion: garo.tietoevry.com/v1alpha1, kind: GithubActionRunner, metadata: {name: garo},
    spec: {organization: acme, maxRunners: 2, podTemplateSpec: {spec: {containers: [{name: main,
      image: "localhost/runner:test", envFrom: [{secretRef: {name: garo-regtoken}}],
      env: [{name: GH_ORG, value: acme}, {name: GH_API_ENDPOINT, value: "http://10.88.0.1:8000"},
        {name: ACTIONS_RUNNER_INPUT_LABELS, value: garo}]}]}}}})");
  await_field("gar/garo", ".status.currentSize", "1");
  const std::string first = field("pods", ".items[0].metadata.name");
  await([&] { return node.actions.listing(first) != nullptr; });
  kubectl({"exec", first, "--", "sh", "-c", "kill 1"});
  await_output({"get", "pods"},
               [&](const std::string& pods) { return pods.find(first) == std::string::npos; });

  const std::int64_t job = queue_job("garo");
  const std::string runner = runner_of(job);
  await_field("pod/" + runner, busy_label, "true");
  await_field("gar/garo", ".status.currentSize", "2");
  kubectl({"delete", "gar", "garo", "--wait=false"});
  await_event(runner + " is busy, and is left to finish");
  finish(job);
  await_field("pods,gar,secrets", ".items", "[]");
  CHECK(node.actions.listing(runner) == nullptr);
}

TEST_CASE_METHOD(OnNode, "a drain waits for the job, and idle runners move") {
  add_deployment("drained", 2);
  await_field("rdeploy/drained", ".status.readyReplicas", "2");
  const std::int64_t job = queue_job("drained");
  const std::string busy = runner_of(job);
  await_field("pod/" + busy, busy_label, "true");

  // The service is on the only node too, and must stay.
  Child drain(kubectl_command({"drain", "node", "--delete-emptydir-data",
                               "--pod-selector=runner-deployment-name=drained"}));
  await([&] {
    return drain.output().find("would violate the pod's disruption budget") != std::string::npos;
  });
  await_output({"get", "pods", "--output=jsonpath={.items[*].status.phase}"},
               [](const std::string& phases) {
                 return phases == "Pending Running" || phases == "Running Pending";
               });
  CHECK_FALSE(drain.exit_code());
  finish(job);
  CHECK(node.await_exit(drain) == 0);
  kubectl({"uncordon", "node"});
  finish(queue_job("drained"));
  CHECK_THAT(kubectl({"get", "events"}), !has("JobInterrupted"));
}

TEST_CASE_METHOD(OnNode, "an idle runner whose Docker sidecar dies is replaced") {
  add_deployment("docker", 1);
  await_field("pods", ".items[*].status.containerStatuses[*].ready", "true true");
  const std::string broken = field("pods", ".items[0].metadata.name");
  await([&] { return node.actions.listing(broken) != nullptr; });
  kubectl({"exec", broken, "--container=runner", "--", "touch", "/run/crash"});
  await_event("the container docker ended with exit code 1 (Error: the daemon has crashed)");
  await([&] { return node.actions.listing(broken) == nullptr; });
  const std::int64_t job = queue_job("docker");
  CHECK(runner_of(job) != broken);
  finish(job);
}

TEST_CASE_METHOD(OnNode, "what a job leaves on a RunnerSet's volume is there for the next") {
  apply(R"({apiVersion: v1, kind: PersistentVolume, metadata: {name: cache},
    spec: {storageClassName: cache, persistentVolumeReclaimPolicy: Retain, accessModes: [ReadWriteOnce],
      capacity: {storage: 1Gi}, hostPath: {path: /var/lib/cache, type: DirectoryOrCreate}}})");
  apply(R"({apiVersion: actions.summerwind.dev/v1alpha1, kind: RunnerSet, metadata: {name: set},
    spec: {replicas: 0, organization: acme, labels: [set], workDir: /build, serviceName: builders, selector: {},
      template: {spec: {containers: [{name: runner, imagePullPolicy: IfNotPresent, volumeMounts:
        [{name: cache, mountPath: /build}, {name: runner, mountPath: /tools, subPath: tools}]}]}},
      volumeClaimTemplates: [{metadata: {name: cache},
        spec: {storageClassName: cache, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]}})");
  add_hra("set", "RunnerSet", 0);
  const auto in = [&](const std::string& pod, const std::string& container,
                      const std::string& script) {
    await_field("pod/" + pod, ".status.phase", "Running");
    return kubectl({"exec", pod, "--container=" + container, "--", "sh", "-c", script});
  };
  const std::int64_t first = queue_job("set");
  const std::string writer = runner_of(first);
  in(writer, "runner", "cat /runner/.runner && hostname >/build/note");
  CHECK_THAT(in(writer, "runner", "cat /etc/hosts"), has(writer + ".builders." + ns));
  finish(first);
  const std::int64_t second = queue_job("set");
  const std::string reader = runner_of(second);
  CHECK(reader != writer);
  CHECK(in(reader, "docker", "cat /build/note") == writer + '\n');
  finish(second);
}

TEST_CASE_METHOD(OnNode, "a rolling restart of the service loses no delivery and no job") {
  add_deployment("restart", 0, "dockerEnabled: false");
  add_hra("restart", "RunnerDeployment", 0);
  const std::int64_t long_job = queue_job("restart");
  const std::string runner = runner_of(long_job);
  const std::string uid = field("pod/" + runner, ".metadata.uid");

  const Names service{"--namespace=runner-autoscaler", "deployment/runner-autoscaler"};
  kubectl({"rollout", "restart", service[0], service[1]});
  Child rollout(kubectl_command({"rollout", "status", service[0], service[1]}));
  int short_jobs = 0;
  for (; !rollout.exit_code() || short_jobs < 3; ++short_jobs) {
    finish(queue_job("restart"));
  }
  CHECK(rollout.exit_code() == 0);
  CHECK(field("pod/" + runner, ".metadata.uid}{.metadata.deletionTimestamp") == uid);
  finish(long_job);
  await_field("pods", ".items", "[]");
}

TEST_CASE_METHOD(OnNode,
                 "the guide to upgrading restarts no runner, and /status is closed to pods") {
  add_deployment("ci", 1);
  const std::int64_t job = queue_job("ci");
  runner_of(job);

  const auto shell = [&](const std::string& commands) { return node.shell(commands, files); };
  const Names steps = commands_in("upgrading.md", {{"REGISTRY", "localhost"},
                                                   {"VERSION", "test"},
                                                   {"deploy/chart", source_path("deploy/chart")}});
  REQUIRE(steps.size() == 3);
  CHECK_THAT(shell(steps[0]), has("ok       permissions") && has("Errors: 0."));
  CHECK_THAT(shell(steps[1]),
             has("REVISION: 2") && has("ok       runners") && has("ok       service"));
  CHECK_THAT(shell(steps[2]), has("Rollback was a success"));
  finish(job);

  const std::string get =
      "curl --silent --noproxy '*' --output /dev/null --write-out '%{http_code}' http://$(kubectl "
      "-n runner-autoscaler get "
      "service runner-autoscaler-metrics -o jsonpath='{.spec.clusterIP}'):8080";
  CHECK(shell(get + "/metrics") == "200");
  CHECK(shell(get + "/status") == "401");
  const std::string with_token =
      get + "/status -H \"Authorization: Bearer $(kubectl create token default -n " + ns + ")\"";
  CHECK(shell(with_token) == "403");
  kubectl({"create", "clusterrole", "status", "--verb=get", "--non-resource-url=/status"});
  kubectl({"create", "clusterrolebinding", "status", "--clusterrole=status",
           "--serviceaccount=" + ns + ":default"});
  await([&] { return shell(with_token) == "200"; });
}

// It is hidden from the usual run, whose cluster has the chart.
TEST_CASE("the quickstart goes from an empty cluster to a first job", "[.quickstart]") {
  Node& node = Node::instance(Node::Chart::none);
  OnNode cluster;
  const Names steps =
      commands_in("quickstart.md",
                  {{"REGISTRY/runner-autoscaler", "localhost/runner-autoscaler,image.tag=test"},
                   {"deploy/chart", source_path("deploy/chart")},
                   {"TOKEN", "t"},
                   {"https://github.com/ORG", "http://10.88.0.1:8000/acme"},
                   {"ghcr.io/actions/actions-runner:latest", "localhost/runner:test"},
                   {"/home/runner/run.sh", "/bin/runner"}});
  REQUIRE(steps.size() == 4);
  for (const std::string& step : std::span(steps).first(3)) {
    node.shell(step, cluster.files);
  }
  const std::int64_t job = cluster.queue_job("first");
  cluster.runner_of(job);
  cluster.await([&] {
    return node.shell(steps[3], cluster.files).find("0 starting, 0 idle, 1 busy") !=
           std::string::npos;
  });
  cluster.finish(job);
}

}  // namespace
}  // namespace autoscaler::test
