#include "runners/evryfs/names.h"
#include "tests/health/views.h"
#include "tests/runners/fleet.h"

namespace autoscaler::test {
namespace {

namespace evryfs = runners::evryfs;
using Fate = FakeKubelet::Fate;

// A Fleet for GithubActionRunners, under the roles that the chart gives for one namespace.
struct EvryfsFleet : Fleet {
  EvryfsFleet() : Fleet(evryfs::pool_label) {
    install_roles("controllers={evryfs}");
    send_webhook = std::exchange(actions.on_event, [](const JobPayload&) {});
  }
  ~EvryfsFleet() { CHECK(actions.killed.empty()); }
  EvryfsFleet(const EvryfsFleet&) = delete;
  EvryfsFleet& operator=(const EvryfsFleet&) = delete;

  // With the operator's own variables.
  ServiceProcess::Options options(const Names& flags = {}) const {
    ServiceProcess::Options made = settings({signed_in_here(), "--controllers=evryfs"});
    std::erase(made.flags, "--controllers=webhook,autoscaler,runners");
    made.flags.insert(made.flags.end(), flags.begin(), flags.end());
    Environment& variables = made.environment;
    variables["GITHUB_APP_INTEGRATION_ID"] = variables.extract("GITHUB_APP_ID").mapped();
    variables["GITHUB_V3_API_URL"] =
        variables.extract("GITHUB_ENTERPRISE_URL").mapped() + "/api/v3";
    variables["GITHUB_URL"] = "";
    return made;
  }
  void serve(const Names& flags = {}) {
    start(options(flags)).await_log("managing evryfs's pools");
  }

  static std::string pod_spec(const std::string& pool, const std::string& variables = "",
                              const std::string& image = "runner:1") {
    return fmt::format(
        R"({{"containers":[{{"name":"runner","image":"{}","envFrom":[{{"secretRef":{{"name":"{}-regtoken"}}}}],
        "env":[{}{{"name":"GH_ORG","value":"acme"}},{{"name":"ACTIONS_RUNNER_INPUT_LABELS","value":"{}"}}]}}]}})",
        image, pool, variables, pool);
  }
  static void add_to(TestNamespace& where, const std::string& spec = "",
                     const std::string& name = "ci", const std::string& variables = "") {
    const std::string usual = fmt::format(
        R"({{"apiVersion":"garo.tietoevry.com/v1alpha1","kind":"GithubActionRunner","metadata":{{"name":"{}"}},
        "spec":{{"organization":"acme","minRunners":1,"maxRunners":3,"podTemplateSpec":{{"spec":{}}}}}}})",
        name, pod_spec(name, variables));
    where.call("POST", evryfs::pool_resource.collection_path(where.name()),
               json::merge(usual, R"({"spec":{)" + spec + "}}"));
  }
  void add(const std::string& spec = "", const std::string& name = "ci",
           const std::string& variables = "") {
    add_to(ns, spec, name, variables);
  }
  void edit(const std::string& spec) {
    ns.patch(evryfs::pool_resource, "ci", R"({"spec":{)" + spec + "}}");
  }
  void add_operators_pods(int count) {
    github.admit("orgs/acme", "theirs");
    const std::string metadata = fmt::format(
        R"("labels":{{"garo.tietoevry.com/pool":"ci"}},"ownerReferences":[{{"apiVersion":"garo.tietoevry.com/v1alpha1","kind":"GithubActionRunner","name":"ci","controller":true,"uid":"{}"}}])",
        field("gar/ci", ".metadata.uid"));
    ns.call("POST", k8s::secret_resource.collection_path(ns.name()),
            R"({"stringData":{"RUNNER_TOKEN":"theirs"},"metadata":{"name":"ci-regtoken",)" +
                metadata + "}}");
    for (int pod = 0; pod < count; ++pod) {
      ns.call(
          "POST", k8s::pod_resource.collection_path(ns.name()),
          R"({"metadata":{"generateName":"ci-pod-","finalizers":["garo.tietoevry.com/runner-registration"],)" +
              metadata + R"(},"spec":)" + pod_spec("ci") + '}');
    }
  }
  std::string await_error(const std::string& text) {
    std::string error;
    await([&] {
      return (error = ns.get(evryfs::pool_resource, "ci")).find(text) != std::string::npos;
    });
    return error;
  }

  std::function<void(const JobPayload&)> send_webhook;
};

const std::string conditions = ".status.currentSize} {.status.conditions[*].status";
const std::string ephemeral = R"({"name":"RUNNER_ARGS","value":"--ephemeral"},)";

TEST_CASE_METHOD(EvryfsFleet,
                 "an evryfs pool keeps one runner more than are busy, and counts no other's",
                 "[e2e]") {
  github.runners["orgs/acme"] = {{.name = "ci-pod-stale", .id = 900, .offline = true},
                                 {.name = "ci-large-pod-other", .busy = true, .id = 901}};
  add(R"("minRunners":0)");
  serve();
  const std::string first = await_runners(1).front();
  CHECK_THAT(first, Catch::Matchers::StartsWith("ci-pod-"));
  CHECK(field("pod/" + first, ".metadata.finalizers[0]} {.metadata.ownerReferences[0].name") ==
        "garo.tietoevry.com/runner-registration ci");
  CHECK(std::stoll(field("secret/ci-regtoken",
                         R"(.metadata.annotations.garo\.tietoevry\.com/expiryTimestamp)")) >
        (loop.timestamp() + 55min).time_since_epoch().count());

  for (const std::int64_t job : {1, 2, 3}) {
    run_job({.id = job});
  }
  await([&] { return status().find("it is at its maxRunners of 3") != std::string::npos; });
  CHECK(await_field("gar/ci", conditions, "3 True False") == "3 True False");
  CHECK(await_field("pod/" + first, R"(.metadata.labels.runner-autoscaler\.dev/busy)", "true") ==
        "true");
  actions.finish(2);
  actions.finish(3);
  await_runners(2);
  actions.finish(1);
  CHECK(await_runners(1).front() != first);
  CHECK(kubelet.created == 3);
  CHECK(actions.registrations() == 3);
  await_event("from 2 to 1 runners: 0 busy and one to wait");
  CHECK_THAT(metrics(), has(R"(kind="githubactionrunner",name="ci",state="registered"} 1)"));
  CHECK_THAT(run({"doctor"}, options()).output,
             has("1 runners with its prefix have no pod here") && has("Errors: 0."));
  CHECK_THAT(run({"explain", "--repo=acme/app", "--labels=self-hosted,ci"}, options()).output,
             has("it has every label"));
}

TEST_CASE_METHOD(
    EvryfsFleet,
    "one pool in two clusters makes pods in both, and neither removes the other's runners") {
  const LocalCluster& cluster = LocalCluster::second();
  install_crds(cluster, "evryfs", "evryfs-crds");
  TestNamespace there(loop, cluster);
  auto& other_kubelet =
      loop.make<FakeKubelet>(loop, there.client(), there.name(), actions, evryfs::pool_label);
  add(R"("minRunners":2)");
  serve();
  const Names here = await_runners(2);
  add_to(there, R"("minRunners":2)");
  serve({"--kubeconfig=" + cluster.file("admin.kubeconfig"),
         "--watch-namespace=" + there.name().str()});
  await([&] { return actions.registrations() == 4 && other_kubelet.pods().size() == 2; });

  for (const std::int64_t job : {1, 2, 3, 4, 5, 6}) {
    run_job({.id = job});
  }
  CHECK(other_kubelet.pods().size() == 3);
  for (const std::int64_t job : {1, 2, 3, 4, 5, 6}) {
    actions.finish(job);
  }
  there.remove(evryfs::pool_resource, "ci");
  await([&] { return other_kubelet.pods().empty() && actions.registrations() == 2; });
  await_runners(2);
  CHECK(kubelet.created == 3);
}

TEST_CASE_METHOD(
    EvryfsFleet,
    "a pool's own token registers its repository's runners, and its Secret stays fresh") {
  github.registration_token_life = 4s;
  github.accepted_authorizations = {"Bearer personal"};
  add(R"("repository":"app","tokenRef":{"name":"github","key":"GH_TOKEN"})", "ci",
      R"({"name":"GH_REPO","value":"app"},)");
  serve();
  await_error("the Secret " + ns.name().str() + "/github cannot be used: it does not exist");
  CHECK(field("gar/ci", conditions) == "0 False True");
  await_event("ProcessingError");
  ns.call("POST", k8s::secret_resource.collection_path(ns.name()),
          R"({"metadata":{"name":"github"},"stringData":{"GH_TOKEN":"personal\r\n"}})");
  await_runners(1);
  CHECK(github.runners["repos/acme/app"].size() == 1);
  CHECK(github.calls.authorizations == std::set<std::string>{"Bearer personal"});
  CHECK(await_field("gar/ci", conditions, "1 True False") == "1 True False");

  const std::string token = field("secret/ci-regtoken", ".data.RUNNER_TOKEN");
  await(
      [&] { return ns.get(k8s::secret_resource, "ci-regtoken").find(token) == std::string::npos; });
  ns.remove(k8s::secret_resource, "ci-regtoken");
  CHECK(await_field("secret/ci-regtoken", ".metadata.ownerReferences[0].name", "ci") == "ci");
  CHECK(kubelet.created == 1);
}

TEST_CASE_METHOD(EvryfsFleet,
                 "an evryfs pod that never registers, or fails, is replaced with its cause") {
  const auto [fate, cause] = GENERATE(
      table<Fate, std::string>({{Fate::never_registers, "GitHub has no runner"},
                                {Fate::crashes, "the container runner ended with exit code 1"}}));
  kubelet.set_fate(fate);
  add();
  serve({"--runner-registration-timeout=2s"});
  await_event(cause);
  kubelet.set_fate(Fate::runs);
  run_job({});
}

TEST_CASE_METHOD(EvryfsFleet,
                 "an evicted pod is replaced, and is kept if the operator's variable says so") {
  const std::string deletes = GENERATE(as<std::string>(), "true", "false");
  add();
  auto given = options();
  given.environment["GARO_DELETE_EVICED_PODS"] = deletes;
  start(given);
  const std::string first = await_runners(1).front();
  actions.disconnect(first);
  ns.call("PATCH", k8s::pod_resource.object_path(ns.key(first)) + "/status",
          R"({"status":{"phase":"Failed","reason":"Evicted"}})");
  await([&] { return actions.listing(first) == nullptr && actions.registrations() == 1; });
  CHECK(await_field("pod/" + first, ".metadata.finalizers", "").empty());
  await([&] { return kubelet.pods().size() == (deletes == "true" ? 1U : 2U); });
  await_lists(2);
  CHECK(field("pod/" + first, ".metadata.name") == (deletes == "true" ? "" : first));
}

TEST_CASE_METHOD(EvryfsFleet, "deleting an evryfs pool lets its job finish, and leaves nothing",
                 "[e2e]") {
  add();
  serve();
  const std::string busy = run_job({});
  await_runners(2);
  ns.remove(evryfs::pool_resource, "ci");
  await([&] { return kubelet.pods() == Names{busy}; });
  await_event(busy + " is busy, and is left to finish");
  CHECK_THAT(run({"handback"}, options({"--dry-run"})).output,
             has("being deleted; let the service finish"));
  actions.finish(1);
  CHECK(await_field("gar,pods,secrets", ".items[*].metadata.name", "").empty());
  CHECK(actions.registrations() == 0);
}

TEST_CASE_METHOD(
    EvryfsFleet,
    "a runner that restarts in its pod gets a new one, but keeps a job that it has taken") {
  add(R"("maxRunners":1)");
  serve();
  const std::string first = await_runners(1).front();
  CHECK(await_field("pod/" + first, ".metadata.annotations.actions-runner/id", "1") == "1");
  kubelet.restart(first, 0);
  // Until then, it may register anew in its old pod.
  await([&] { return std::ranges::count(kubelet.pods(), first) == 0; });
  const std::string second = await_successor(first);
  await_event("would start again among the files that it left");

  // Now it is at work again before the service hears of that.
  CHECK(service().stop() == 0);
  kubelet.restart(second, 0);
  CHECK(run_job({}) == second);
  serve();
  await_event(second + " is busy, and is left to finish");
  await_lists(3);
  actions.finish(1);
  await_successor(second);
}

TEST_CASE_METHOD(EvryfsFleet,
                 "a changed template replaces idle pods one at a time, and a bad one replaces none",
                 "[e2e]") {
  add(R"("minRunners":3,"maxRunners":6)");
  serve();
  await_runners(3);
  const std::string busy = run_job({});
  await_field("pod/" + busy, R"(.metadata.labels.runner-autoscaler\.dev/busy)", "true");
  const auto images = [&] { return field("pods", ".items[*].spec.containers[0].image"); };
  kubelet.set_fate(Fate::stays_pending);
  edit(R"("podTemplateSpec":{"spec":)" + pod_spec("ci", "", "runner:2") + '}');
  await([&] { return kubelet.pods().size() == 4; });
  await_lists(2);
  CHECK(count_of("runner:1", images()) == 3);

  kubelet.set_fate(Fate::runs);
  await([&] { return kubelet.created == 5 && kubelet.pods().size() == 3; });
  CHECK(field("pod/" + busy, ".spec.containers[0].image") == "runner:1");
  actions.finish(1);
  CHECK(await_field("pods", ".items[*].spec.containers[0].image", "runner:2 runner:2 runner:2") ==
        "runner:2 runner:2 runner:2");
}

TEST_CASE_METHOD(EvryfsFleet, "under a full quota, an old idle pod makes room for a new one") {
  ns.kubectl({"create", "quota", "pods", "--hard=pods=1"});
  add();
  serve();
  const std::string first = await_runners(1).front();
  edit(R"("podTemplateSpec":{"spec":)" + pod_spec("ci", "", "runner:2") + '}');
  await_event("exceeded quota");
  await_successor(first);
}

TEST_CASE_METHOD(EvryfsFleet,
                 "a take-over from evryfs's operator, and the way back, restart no runner",
                 "[e2e]") {
  add(R"("maxRunners":5)");
  add_operators_pods(3);
  const Names pods = await_runners(3);
  run_job({.id = 1});
  const std::string busy = run_job({.id = 2});

  start(options({"--dry-run"}));
  await([&] { return status().find("2 busy and one to wait") != std::string::npos; });
  CHECK(service().stop() == 0);
  ns.call(
      "POST", k8s::lease_resource.collection_path(ns.name()),
      R"({"metadata":{"name":"4ef9cd91.tietoevry.com"},"spec":{"holderIdentity":"operator","leaseDurationSeconds":3600}})");
  start(options({"--enable-leader-election"}))
      .await_log("the evryfs operator's manager is running");
  CHECK(field("gar/ci", ".metadata.finalizers").empty());

  ns.remove(k8s::lease_resource, "4ef9cd91.tietoevry.com");
  CHECK(await_field("pod/" + busy, R"(.metadata.labels.runner-autoscaler\.dev/busy)", "true") ==
        "true");
  await_lists(2);
  CHECK(service().stop() == 0);
  CHECK(run({"handback"}, options()).exit_code == 0);
  CHECK(field("gar,pdb", ".items[*].metadata['name','finalizers']") == "ci");
  CHECK_THAT(field("pods", ".items[*].metadata"), !has("unregistration") && !has("dev/busy\""));
  CHECK(kubelet.pods() == pods);
  CHECK(kubelet.created == 3);
}

TEST_CASE_METHOD(EvryfsFleet,
                 "the operator's pod is left to its owner if GitHub has no runner of its name") {
  add(R"("maxRunners":1)");
  kubelet.set_fate(Fate::never_registers);
  add_operators_pods(1);
  await([&] { return field("pods", ".items[*].status.phase") == "Running"; });
  const std::string theirs = kubelet.pods().at(0);
  kubelet.set_fate(Fate::runs);
  serve({"--runner-registration-timeout=2s"});
  await_event("GitHub has no runner named " + theirs);
  const std::string ours = run_job({});
  CHECK(field("pod/" + ours, ".spec.containers[0].env[-1].name") == "RUNNER_NAME");
  await_lists(3);
  CHECK(field("pod/" + theirs, ".metadata.name}{.metadata.deletionTimestamp") == theirs);
  ns.remove(k8s::pod_resource, theirs);
  await([&] { return kubelet.pods() == Names{ours}; });
}

TEST_CASE_METHOD(EvryfsFleet, "a runner that crashes in mid-job and is restarted is reported") {
  add(R"("maxRunners":1)");
  serve();
  const std::string busy = run_job({});
  await_field("pod/" + busy, R"(.metadata.labels.runner-autoscaler\.dev/busy)", "true");
  kubelet.restart(busy, 137);
  await_event(busy + " was interrupted: the container runner ended with exit code 137");
  actions.killed.clear();
}

TEST_CASE_METHOD(EvryfsFleet, "a tenant's evryfs pool cannot have a legacy pool's runner removed") {
  TestNamespace tenant(loop);
  add_deployment("legacy", 1);
  serve({"--controllers=runners",
         "--kubeconfig=" + LocalCluster::instance().file("admin.kubeconfig"),
         "--watch-namespace=" + ns.name().str() + ',' + tenant.name().str(),
         "--allow-scope=" + ns.name().str() + "=acme",
         "--allow-scope=" + tenant.name().str() + "=acme:tenants"});
  await([&] { return field("pods", ".items[*].metadata.name").starts_with("legacy-"); });
  const std::string victim = field("pods", ".items[*].metadata.name");
  auto& listed =
      github.runners["orgs/acme"] = {{.name = victim, .id = 900}, {.name = "own", .id = 901}};
  add_to(tenant);
  for (const std::string& name : {victim, std::string("own")}) {
    tenant.kubectl(
        {"annotate", "gar", "ci",
         fmt::format(
             R"(leftover.runner-autoscaler.dev/{0}={{"organization":"acme","name":"{0}","since":"{1}"}})",
             name, format_timestamp(loop.timestamp()))});
  }
  await([&] { return actions.listing("own") == nullptr; });
  await_lists(2);
  CHECK(listed.size() == 1);
}

TEST_CASE_METHOD(EvryfsFleet, "every view tells of an evryfs pool's trouble") {
  const std::string cause = GENERATE(from_range(common_causes));
  const std::string words = bring_about(*this, cause, [&] {
    add();
    serve();
  });
  CHECK_THAT(
      check_every_view(*this, options(), cause, {"explain", "--repo=acme/app", "--labels=ci"}),
      has(words));
}

TEST_CASE_METHOD(EvryfsFleet, "an evryfs pool that its namespace may not have gets no token") {
  add();
  serve({"--allow-scope=" + ns.name().str() + "=globex"});
  await_error("--allow-scope does not let");
  CHECK(github.calls.registration_tokens == 0);
  CHECK(kubelet.created == 0);
}

TEST_CASE_METHOD(EvryfsFleet,
                 "with an HRA, an evryfs pool takes a burst at once, and rests at zero") {
  install_roles("controllers={webhook,autoscaler,evryfs}");
  actions.on_event = send_webhook;
  add(R"("minRunners":0,"maxRunners":10)", "ci", ephemeral);
  ns.kubectl({"annotate", "gar", "ci", "runner-autoscaler.dev/labels=ci, large"});
  ns.add_hra({.kind = evryfs::pool_resource.kind});
  ns.add_target({});

  // Without its controller, a namesake of another kind is not taken for it.
  start().await_log(
      "its target is a GithubActionRunner, whose controller is not among --controllers");
  CHECK(service().stop() == 0);
  processes.clear();

  serve({"--controllers=webhook,autoscaler,evryfs"});
  CHECK(await_field("gar/ci", conditions, "0 True False") == "0 True False");
  kubelet.set_offline(true);
  for (const std::int64_t job : {1, 2, 3, 4, 5}) {
    actions.queue({.id = job}, 300ms);
  }
  await([&] { return kubelet.pods().size() == 5; });
  kubelet.set_offline(false);
  await([&] { return actions.finished.size() == 5 && kubelet.pods().empty(); });
  CHECK(actions.registrations() == 0);

  ns.remove(hra::hra_resource, "ci");
  await_runners(1);
}

TEST_CASE_METHOD(EvryfsFleet, "evryfs's example is explained from its file") {
  const auto explain = [&](const std::string& label) {
    return run({"explain", "--controllers=webhook,autoscaler,evryfs", "--repo=acme/app",
                "--labels=" + label, "-f", source_path("deploy/examples/evryfs.yaml")})
        .output;
  };
  ns.apply_example("evryfs");
  CHECK_THAT(explain("builders"), has("/builders: it has every label"));
  CHECK_THAT(explain("bursts"), has("/bursts: the only pool"));
}

}  // namespace
}  // namespace autoscaler::test
