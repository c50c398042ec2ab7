#include "tests/runners/fleet.h"

namespace autoscaler::test {
namespace {

using Fate = FakeKubelet::Fate;

TEST_CASE_METHOD(Fleet, "a queued job becomes a registered pod, which goes when the job ends",
                 "[e2e]") {
  ns.add_pool({.kind = GENERATE(kinds::deployment, kinds::runner_set)});
  launch();
  // Unset replicas mean one. A job that came before the first write could get a pod twice.
  REQUIRE(ns.await_replicas(0) == 0);
  const std::string runner = run_job({});
  CHECK(kubelet.pods() == Names{runner});
  CHECK_THAT(ns.kubectl({"get", "--output=json", "pods,runners,rrs,rdeploy,runnersets,events"}),
             has("secretKeyRef") && !has("REGISTRATIONTOKEN"));
  actions.finish(1);
  CHECK(leftovers().empty());
  CHECK(actions.finished == std::set<std::int64_t>{1});
  CHECK(kubelet.created == 1);
  CHECK(github.calls.removals == 0);
  CHECK(service().metric(R"(runner_events_total{reason="RunnerCreated"})") == 1);
}

TEST_CASE_METHOD(Fleet, "a pool's objects have ARC's labels, owners and statuses", "[e2e]") {
  add_deployment("ci", 2);
  launch();
  const std::string runner = await_runners(2).front();
  const std::string counts =
      R"({"availableReplicas":2,"desiredReplicas":2,"readyReplicas":2,"replicas":2,"updatedReplicas":2})";
  CHECK(await_field("rdeploy/ci", ".status", counts) == counts);
  CHECK(await_field("rrs", ".items[*].status.readyReplicas", "2") == "2");
  CHECK(await_field("runner/" + runner, ".status.phase", "Running") == "Running");
  CHECK(field("runner/" + runner, ".status.ready") == "true");
  CHECK(field("pod/" + runner, ".metadata.ownerReferences[0].name") == runner);
  CHECK(field("runner/" + runner, ".metadata.ownerReferences[0].name") ==
        field("rrs", ".items[0].metadata.name"));
  CHECK(field("rrs", ".items[0].metadata.ownerReferences[0].name") == "ci");
  CHECK(count_of("\n", ns.kubectl({"get", "rrs,runners,pods", "--output=name",
                                   "--selector=runner-deployment-name=ci,runner-template-hash"})) ==
        5);
  const std::string id = std::to_string(
      std::ranges::find(github.runners["orgs/acme"], runner, &FakeGitHub::Runner::name)->id);
  CHECK(await_field("pod/" + runner, ".metadata.annotations.actions-runner/id", id) == id);
  CHECK(github.calls.registration_tokens == 1);
  CHECK(service().metric(R"(managing_runners)") == 1);
}

TEST_CASE_METHOD(Fleet, "when the minimum equals the maximum, each used runner is replaced at once",
                 "[e2e]") {
  ns.add_pool({.min = 2, .max = 2});
  launch();
  await_runners(2);
  const Names used{run_job({.id = 1}), run_job({.id = 2})};
  actions.finish(1);
  REQUIRE(loop.eventually([&] { return kubelet.created == 3; }));
  actions.finish(2);
  REQUIRE(loop.eventually([&] { return kubelet.created == 4; }));
  const Names fresh = await_runners(2);
  CHECK(std::ranges::find_first_of(fresh, used) == fresh.end());
}

TEST_CASE_METHOD(Fleet, "a leftover effectiveTime holds no runner back", "[e2e]") {
  ns.add_target({});
  ns.patch(summerwind::deployment_resource, "ci",
           R"({"spec":{"replicas":2,"effectiveTime":"2020-01-01T00:00:00Z"}})");
  apply(R"(apiVersion: actions.summerwind.dev/v1alpha1
kind: HorizontalRunnerAutoscaler
metadata: {name: ci}
spec:
  scaleTargetRef: {name: ci}
  minReplicas: 2
  maxReplicas: 4
  metrics: [{type: PercentageRunnersBusy, scaleUpFactor: "2"}])");
  launch();
  await_runners(2);
  run_job({.id = 1});
  run_job({.id = 2});
  CHECK(await_runners(4).size() == 4);
}

TEST_CASE_METHOD(Fleet,
                 "a used runner is replaced only for a job, whatever the scale-down delay keeps") {
  ns.add_pool({.delay = 600});
  launch();
  REQUIRE(ns.await_replicas(0) == 0);
  run_job({.id = 1});
  actions.finish(1);
  CHECK(leftovers().empty());
  CHECK(ns.target().replicas == 1);
  run_job({.id = 2});
  actions.finish(2);
  CHECK(leftovers().empty());
  CHECK(kubelet.created == 2);
}

TEST_CASE_METHOD(Fleet, "every job gets a runner, though there are more of them than places") {
  ns.add_pool({.max = 2});
  launch();
  for (const JobPayload& job : jobs(7)) {
    actions.queue(job, 100ms);
  }
  REQUIRE(loop.eventually([&] { return actions.finished.size() == 7; }));
  CHECK(leftovers().empty());
}

TEST_CASE_METHOD(Fleet, "a rollout starts new runners first, and old ones leave as they fall idle",
                 "[e2e]") {
  add_deployment("ci", 2, "ephemeral: false");
  launch();
  const Names old = await_runners(2);
  const std::string busy = run_job({});
  kubelet.set_fate(Fate::stays_pending);
  set_image("runner:2");
  REQUIRE(loop.eventually([&] { return kubelet.pods().size() == 4; }));
  CHECK(await_field("rdeploy/ci", ".status.updatedReplicas", "2") == "2");
  CHECK(github.calls.removals == 0);

  kubelet.set_fate(Fate::runs);
  await_event(busy + " is busy, and is left to finish");
  CHECK(std::ranges::count(await_runners(3), busy) == 1);
  actions.finish(1);
  await_runners(2);
  CHECK(field("pods", ".items[*].spec.containers[0].image") == "runner:2 runner:2");
  CHECK(await_field("rrs", ".items[*].spec.template.spec.image", "runner:2") == "runner:2");
  CHECK(actions.killed.empty());
  CHECK(actions.registrations() == 2);
}

TEST_CASE_METHOD(Fleet, "a RunnerSet rolls out too") {
  ns.add_pool({.min = 2, .kind = kinds::runner_set});
  launch();
  await_runners(2);
  run_job({});
  ns.patch(summerwind::runner_set_resource, "ci", R"({"spec":{"image":"runner:2"}})");
  REQUIRE(loop.eventually([&] { return kubelet.created >= 4; }));
  actions.finish(1);
  CHECK(await_field("pods", ".items[*].spec.containers[0].image", "runner:2 runner:2") ==
        "runner:2 runner:2");
  CHECK(actions.killed.empty());
}

TEST_CASE_METHOD(Fleet, "a scale-down takes the runners that GitHub calls idle", "[e2e]") {
  add_deployment("ci", 4);
  launch();
  await_runners(4);
  std::set<std::string> busy{run_job({.id = 1}), run_job({.id = 2})};
  scale(2);
  CHECK(await_runners(2) == Names(busy.begin(), busy.end()));
  CHECK(github.calls.removals == 2);
}

TEST_CASE_METHOD(Fleet, "a job that the ledger knows is spared, though GitHub's busy flag lags") {
  actions.busy_flags_lag = true;
  ns.add_pool({.min = 3});
  launch();
  await_runners(3);
  const std::string busy = run_job({});
  ns.patch_hra_spec("ci", R"("minReplicas":0,"maxReplicas":0)");
  CHECK(await_runners(1) == Names{busy});
  actions.finish(1);
  CHECK(leftovers().empty());
  CHECK(actions.killed.empty());
}

TEST_CASE_METHOD(Fleet, "a deleted pool stays until its job is over", "[e2e]") {
  const auto kind = GENERATE(kinds::deployment, kinds::runner_set);
  ns.add_pool({.min = 2, .kind = kind, .ephemeral = false});
  launch();
  await_runners(2);
  const std::string busy = run_job({});
  ns.remove(hra::hra_resource, "ci");
  ns.remove(summerwind::resource_of(kind), "ci");
  await_event(busy + " is busy");
  CHECK(await_runners(1) == Names{busy});
  CHECK_THAT(ns.get(summerwind::resource_of(kind), "ci"), has("deletionTimestamp"));
  actions.finish(1);
  CHECK(leftovers().empty());
  CHECK(await_field("rdeploy,rrs,runnersets", ".items", "[]") == "[]");
  CHECK(actions.killed.empty());
}

TEST_CASE_METHOD(Fleet, "a deleted Runner finishes its job, and is replaced") {
  add_deployment("ci", 1, "ephemeral: false");
  launch();
  const std::string busy = run_job({});
  ns.remove(summerwind::runner_resource, busy);
  await_event(busy + " is busy");
  actions.finish(1);
  REQUIRE(loop.eventually([&] { return std::ranges::count(kubelet.pods(), busy) == 0; }));
  await_runners(1);
  CHECK(actions.killed.empty());
}

TEST_CASE_METHOD(Fleet, "a pod that is lost is replaced, and its registration is removed") {
  add_deployment("ci", 1);
  launch();
  const std::string lost = await_runners(1).front();
  ns.remove(k8s::pod_resource, lost);
  REQUIRE(loop.eventually([&] { return kubelet.created == 2; }));
  CHECK(await_runners(1) != Names{lost});
  CHECK(loop.eventually([&] { return actions.registrations() == 1; }));
}

TEST_CASE_METHOD(Fleet, "a Runner of its own gets a new pod after each job", "[e2e]") {
  apply(
      R"({apiVersion: actions.summerwind.dev/v1alpha1, kind: Runner, metadata: {name: solo}, spec: {repository: acme/app, labels: [ci]}})");
  launch();
  CHECK(run_job({.id = 1}) == "solo");
  actions.finish(1);
  CHECK(run_job({.id = 2}) == "solo");
  ns.remove(summerwind::runner_resource, "solo");
  actions.finish(2);
  CHECK(leftovers().empty());
  CHECK(actions.killed.empty());
}

TEST_CASE_METHOD(Fleet, "another cluster's runners are never counted, waited for or removed") {
  add_deployment("ci", 2);
  launch();
  const std::string ours = await_runners(2).front();
  auto& listed = github.runners["orgs/acme"];
  listed.push_back({.name = ours.substr(0, ours.size() - 5) + "other", .busy = true, .id = 901});
  listed.push_back({.name = "ci-other-zzzzz", .id = 902, .offline = true});
  scale(3);
  await_runners(3);
  ns.remove(summerwind::deployment_resource, "ci");
  await_runners(0);
  CHECK(await_field("rdeploy", ".items", "[]") == "[]");
  CHECK(listed.size() == 2);
  CHECK(github.calls.removals == 3);
}

TEST_CASE_METHOD(Fleet, "a RunnerSet's volume goes to a later runner", "[e2e]") {
  add_volume("only", "runner-cache");
  ns.apply_example("runners");
  ns.patch_hra_spec("builds", R"("scaleDownDelaySecondsAfterScaleOut":0)");
  launch();
  const std::string volume = ns.name().str() + "-only";
  for (const std::int64_t job : {1, 2}) {
    const std::string runner = run_job({.id = job, .labels = {"builds"}});
    CHECK(field("pvc/cache-" + runner, ".spec.volumeName") == volume);
    actions.finish(job);
    CHECK(leftovers().empty());
  }
  CHECK(await_field("pv/" + volume, ".status.phase", "Available") == "Available");
  CHECK(field("statefulsets", ".items") == "[]");
}

TEST_CASE_METHOD(Fleet,
                 "in containerMode kubernetes a runner gets a role, and its job's pods go with it",
                 "[e2e]") {
  add_deployment("ci", 1,
                 "containerMode: kubernetes, workVolumeClaimTemplate: {storageClassName: fast, "
                 "accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}");
  launch({"--runner-status-update-hook"});
  const std::string runner = await_runners(1).front();
  const auto may = [&](Names what) {
    what.insert(what.begin(), {LocalCluster::instance().file("kubectl"), "auth", "can-i",
                               "--namespace=" + ns.name().str(),
                               fmt::format("--as=system:serviceaccount:{}:{}", ns.name().str(),
                                           field("pod/" + runner, ".spec.serviceAccountName"))});
    return Child(what).wait() == 0;
  };
  CHECK(may({"create", "pods", "--subresource=exec"}));
  CHECK(may({"patch", "runners/" + runner, "--subresource=status"}));
  CHECK_FALSE(may({"patch", "runners/another", "--subresource=status"}));

  ns.kubectl({"run", "step", "--image=alpine", "--labels=runner-pod=" + runner});
  ns.kubectl({"create", "secret", "generic", "step"});
  ns.kubectl({"label", "secret", "step", "runner-pod=" + runner});
  scale(0);
  CHECK(leftovers().empty());
}

}  // namespace
}  // namespace autoscaler::test
