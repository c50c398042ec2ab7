// No job is killed, whatever the kubelet's status or GitHub's answers say, and none by a drain.

#include "tests/runners/fleet.h"

namespace autoscaler::test {
namespace {

using Fate = FakeKubelet::Fate;

const std::string busy_label = R"(.metadata.labels.runner-autoscaler\.dev/busy)";
const std::string karpenter = R"(.metadata.annotations.karpenter\.sh/do-not-disrupt)";
const std::string safe_to_evict =
    R"(.metadata.annotations.cluster-autoscaler\.kubernetes\.io/safe-to-evict)";

struct Jobs : Fleet {
  // Waits until the service has read GitHub several more times, and has not touched the job.
  void check_spared(const std::string& pod) {
    await_lists(3);
    CHECK(field("pod/" + pod, ".metadata.deletionTimestamp").empty());
    CHECK(actions.listing(pod) != nullptr);
    actions.finish(1);
    CHECK(actions.finished == std::set<std::int64_t>{1});
  }

  int evict(const std::string& pod) {
    return must(loop.run(
                    ns.send("POST", k8s::pod_resource.object_path(ns.key(pod)) + "/eviction",
                            R"({"apiVersion":"policy/v1","kind":"Eviction","metadata":{"name":")" +
                                pod + "\"}}")))
        .status;
  }
};

TEST_CASE_METHOD(Jobs, "a pod that looks unstarted keeps its job when it is dismissed") {
  const auto kind = GENERATE(from_range(every_kind));
  kubelet.set_fate(Fate::looks_unstarted);
  add_runners(kind);
  launch();
  const std::string pod = run_job({});
  dismiss_all(kind);
  await_event(pod + " is busy");
  CHECK(field("pod/" + pod, ".status.phase") == "Pending");
  check_spared(pod);
  kubelet.set_fate(Fate::runs);
  CHECK(leftovers().empty());
}

TEST_CASE_METHOD(Jobs, "a rollout spares a pod that looks unstarted, by the ledger alone") {
  actions.busy_flags_lag = true;
  kubelet.set_fate(Fate::looks_unstarted);
  ns.add_pool({.max = 1});
  launch();
  const std::string pod = run_job({});
  set_image("runner:2");
  await_event("RollingOut");
  check_spared(pod);
}

TEST_CASE_METHOD(Jobs, "a list that omits a busy runner proves nothing") {
  const auto kind = GENERATE(from_range(every_kind));
  add_runners(kind, "ephemeral: false");
  launch();
  const std::string pod = await_runners(1).front();
  REQUIRE(await_field("pod/" + pod, ".metadata.annotations.actions-runner/id", "1") == "1");
  // The service sees the job in no list, and so has only GitHub's refusal to go by.
  github.fault = [](const http::Request& request) {
    return request.url.find("/runners?") != std::string::npos
               ? std::optional(http::Response{.body = R"({"total_count":0,"runners":[]})"})
               : std::nullopt;
  };
  run_job({});
  dismiss_all(kind);
  await_event(pod + " is busy");
  CHECK(github.calls.removals > 0);
  github.fault = nullptr;
  check_spared(pod);
  CHECK(leftovers().empty());
}

TEST_CASE_METHOD(Jobs, "an ephemeral runner that was seen busy is left to exit, across a restart") {
  const auto kind = GENERATE(from_range(every_kind));
  add_runners(kind);
  launch();
  const std::string pod = run_job({});
  dismiss_all(kind);
  REQUIRE(await_field("pod/" + pod, busy_label, "true") == "true");
  actions.listing(pod)->busy = false;
  await_lists(2);
  CHECK(service().stop() == 0);
  launch();
  check_spared(pod);
  CHECK(github.calls.removals == 0);
  CHECK(leftovers().empty());
}

TEST_CASE_METHOD(Jobs, "a busy pod cannot be evicted, and an idle one can", "[e2e]") {
  ns.add_pool({.min = 1,
               .max = 1,
               .kind = GENERATE(kinds::deployment, kinds::runner_set),
               .ephemeral = false});
  launch();
  const std::string pod = run_job({});
  REQUIRE(await_field("pod/" + pod, busy_label, "true") == "true");
  CHECK(field("pod/" + pod, karpenter) == "true");
  CHECK(field("pod/" + pod, safe_to_evict) == "false");
  const std::string job = R"(.metadata.annotations.runner-autoscaler\.dev/job)";
  CHECK(await_field("pod/" + pod, job, "acme/app#1") == "acme/app#1");
  REQUIRE(await_field("pdb", ".items[*].status.currentHealthy", "1") == "1");
  CHECK(evict(pod) == 429);

  actions.finish(1);
  REQUIRE(await_field("pod/" + pod, busy_label, "").empty());
  CHECK(field("pod/" + pod, karpenter + "}{" + safe_to_evict + "}{" + job).empty());
  CHECK(evict(pod) == 201);
  await_successor(pod);
  CHECK(service().metric(R"(runner_events_total{reason="JobInterrupted"})") == 0);

  ns.kubectl({"delete", "hra,runnerdeployments,runnersets", "--all", "--wait=false"});
  CHECK(await_field("pdb", ".items", "[]") == "[]");
}

TEST_CASE_METHOD(Jobs, "what a template says of eviction stands") {
  apply(
      R"({apiVersion: actions.summerwind.dev/v1alpha1, kind: RunnerDeployment, metadata: {name: ci},
    spec: {replicas: 1, template: {spec: {organization: acme, labels: [ci], ephemeral: false}, metadata: {annotations:
      {karpenter.sh/do-not-disrupt: "true", cluster-autoscaler.kubernetes.io/safe-to-evict: "true"}}}}})");
  launch();
  const std::string pod = "pod/" + run_job({});
  REQUIRE(await_field(pod, busy_label, "true") == "true");
  CHECK(field(pod, safe_to_evict) == "true");
  actions.finish(1);
  REQUIRE(await_field(pod, busy_label, "").empty());
  CHECK(field(pod, karpenter) == "true");
}

TEST_CASE_METHOD(Jobs, "without protection a job is evicted, and an Event says so") {
  const std::string pool = add_runners(kinds::deployment);
  launch();
  const std::string pod = run_job({});
  REQUIRE(await_field("pod/" + pod, busy_label, "true") == "true");
  if (GENERATE(true, false)) {
    ns.kubectl({"annotate", pool, "runner-autoscaler.dev/protect=False"});
  } else {
    CHECK(service().stop() == 0);
    launch({"--protect-busy-runners=false"});
  }
  CHECK(await_field("pod/" + pod, busy_label, "").empty());
  CHECK(await_field("pdb", ".items", "[]") == "[]");
  CHECK(evict(pod) == 201);
  CHECK_THAT(await_event("JobInterrupted"), has("EvictionByEvictionAPI"));
  await_successor(pod);
  CHECK(service().metric(R"(runner_events_total{reason="JobInterrupted"})") == 1);
}

TEST_CASE_METHOD(Jobs, "idle runners leave a node that is about to go, and busy ones stay") {
  const std::string sign = GENERATE(
      as<std::string>(), R"({"unschedulable":true})",
      R"({"taints":[{"key":"karpenter.sh/disrupted","effect":"NoSchedule"}]})",
      R"({"taints":[{"key":"ToBeDeletedByClusterAutoscaler","value":"1","effect":"NoSchedule"}]})");
  kubelet.node = ns.name().str();
  apply("{apiVersion: v1, kind: Node, metadata: {name: " + kubelet.node + "}}");
  add_deployment("ci", 2);
  launch();
  await_runners(2);
  const std::string busy = run_job({});
  REQUIRE(await_field("pod/" + busy, busy_label, "true") == "true");
  ns.kubectl({"patch", "node", std::exchange(kubelet.node, "another"), "--patch",
              "{\"spec\":" + sign + '}'});
  await_event("its node is cordoned");
  REQUIRE(loop.eventually([&] { return kubelet.created == 3; }));
  CHECK(std::ranges::count(await_runners(2), busy) == 1);
  check_spared(busy);
}

TEST_CASE_METHOD(Jobs,
                 "without the rights to budgets and nodes, it warns once of each and goes on") {
  auto options = settings({"--arc-lease=none"});
  options.flags.push_back(with_rules({{"get,list,watch,create,patch,delete",
                                       "hra,hra/status,rdeploy,rdeploy/status,rrs,rrs/"
                                       "status,runners,runners/status,runnersets,pods,secrets,pvc,"
                                       "statefulsets,events"}})
                              .flags.front());
  add_deployment("ci", 1);
  add_deployment("other", 0);
  start(options);
  const std::string pod = run_job({});
  CHECK(await_field("pod/" + pod, karpenter, "true") == "true");
  check_spared(pod);
  const std::string log = service().child().output();
  INFO(log);
  CHECK(count_of(R"("kind":"poddisruptionbudgets")", log) == 1);
  CHECK(count_of(R"("kind":"nodes")", log) == 1);
}

TEST_CASE_METHOD(Jobs, "handback takes away the protection that ARC would leave on for good") {
  add_runners(kinds::deployment, "ephemeral: false");
  launch();
  const std::string pod = "pod/" + run_job({});
  REQUIRE(await_field(pod, busy_label, "true") == "true");
  CHECK(service().stop() == 0);
  CHECK(run({"handback"}, settings()).exit_code == 0);
  CHECK(take_missing_rights() == std::set<std::string>{"list /apis/coordination.k8s.io/v1/leases"});
  CHECK(field(pod, busy_label + "}{" + karpenter).empty());
  CHECK(field("pdb", ".items") == "[]");
}

}  // namespace
}  // namespace autoscaler::test
