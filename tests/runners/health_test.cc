// A runner that is of no use is replaced, an Event says why, and nothing of it stays at GitHub.

#include "tests/runners/fleet.h"

namespace autoscaler::test {
namespace {

using Fate = FakeKubelet::Fate;

const std::string id_mark = ".metadata.annotations.actions-runner/id";

TEST_CASE_METHOD(Fleet, "an idle runner that goes offline at GitHub is replaced") {
  add_runners(GENERATE(from_range(every_kind)));
  launch({"--runner-registration-timeout=3s"});
  const std::string pod = await_runners(1).front();
  REQUIRE(await_field("pod/" + pod, id_mark, "1") == "1");
  actions.disconnect(pod);
  CHECK_THAT(await_event("RunnerUnhealthy"), has("offline at GitHub"));
  run_job({});
  CHECK(loop.eventually([&] { return actions.registrations() == 1; }));
}

TEST_CASE_METHOD(Fleet, "a runner whose Docker has died is replaced once it is idle") {
  add_runners(kinds::deployment, "ephemeral: false");
  launch();
  const std::string pod = run_job({});
  kubelet.stop_docker(pod);
  await_lists(2);
  actions.finish(1);
  CHECK_THAT(await_event("RunnerUnhealthy"), has("the container docker ended with exit code 1"));
  await_successor(pod);
  CHECK(actions.killed.empty());
}

TEST_CASE_METHOD(Fleet, "a pod that is stuck on its node gets a successor") {
  kubelet.set_fate(Fate::stuck);
  add_runners(GENERATE(from_range(every_kind)));
  launch({"--runner-registration-timeout=3s"});
  REQUIRE(await_field("pods", ".items[*].status.containerStatuses[0].state.waiting.reason",
                      "ContainerCreating") == "ContainerCreating");
  kubelet.set_fate(Fate::runs);
  CHECK_THAT(await_event("RunnerNotStarting"),
             has("on the node stand-in") && has("ContainerCreating"));
  await_runners(1);
  CHECK(kubelet.created == 2);
}

TEST_CASE_METHOD(Fleet, "runners that register and exit without a job are made ever more slowly") {
  kubelet.set_fate(Fate::outdated);
  add_runners(kinds::deployment);
  launch();
  CHECK_THAT(await_event("new pods wait"), has("RunnerFailed") && has("stopped without a job"));
  CHECK(kubelet.created < 8);
  dismiss_all(kinds::deployment);
  CHECK(leftovers().empty());
}

TEST_CASE_METHOD(Fleet,
                 "a runner that exits with 0 in mid-job is reported, and removed at GitHub") {
  if (GENERATE(true, false)) {
    ns.add_pool({.min = 1, .max = 1});
  } else {
    add_runners(kinds::deployment);
  }
  launch();
  const std::string pod = run_job({});
  await_lists(2);
  kubelet.exit(pod, 0);
  await_event(pod + " stopped in mid-job: the container runner ended with exit code 0");
  await_event("JobInterrupted");
  await_successor(pod);
}

TEST_CASE_METHOD(Fleet, "an Event names the init container that failed, its code and its message") {
  kubelet.set_fate(Fate::init_fails);
  add_runners(kinds::deployment, "initContainers: [{name: setup, image: setup}]");
  launch();
  CHECK_THAT(await_event("RunnerFailed"),
             has("the init container setup ended with exit code 3 (Error: no licence)"));
}

TEST_CASE_METHOD(Fleet,
                 "a pool is let go though its scope is gone, or its runner never registered") {
  const auto kind = GENERATE(from_range(every_kind));
  const bool scope_is_gone = GENERATE(true, false);
  kubelet.set_fate(scope_is_gone ? Fate::runs : Fate::never_registers);
  const std::string pool = add_runners(kind);
  launch();
  REQUIRE(await_field("pods", ".items[*].status.phase", "Running") == "Running");
  if (scope_is_gone) {
    REQUIRE(await_field("pods", ".items[0]" + id_mark, "1") == "1");
    github.fault = [](const http::Request&) { return FakeGitHub::error(404, "Not Found"); };
  }
  ns.kubectl({"delete", pool, "--wait=false"});
  CHECK(await_field("rdeploy,rrs,runnersets,runners,pods", ".items", "[]") == "[]");
}

TEST_CASE_METHOD(Fleet,
                 "a dead runner's registration is removed though the service restarts first") {
  const std::string pool = add_runners(GENERATE(kinds::deployment, kinds::runner_set));
  launch();
  const std::string pod = await_runners(1).front();
  github.fault = [](const http::Request& request) {
    return request.method == "DELETE" ? std::optional(FakeGitHub::error(503, "Unavailable"))
                                      : std::nullopt;
  };
  kubelet.exit(pod, 137);
  REQUIRE(loop.eventually([&] { return std::ranges::count(kubelet.pods(), pod) == 0; }));
  CHECK(service().stop() == 0);
  CHECK(actions.listing(pod) != nullptr);
  github.fault = nullptr;
  launch();
  await_successor(pod);
  CHECK(loop.eventually(
      [&] { return field(pool, ".metadata.annotations").find("leftover") == std::string::npos; }));
}

TEST_CASE_METHOD(Fleet, "a scope that fails holds up no other's runners") {
  add_deployment("ci", 1);
  apply(
      R"({apiVersion: actions.summerwind.dev/v1alpha1, kind: RunnerDeployment, metadata: {name: repo},
    spec: {replicas: 6, template: {spec: {repository: acme/app}}}})");
  launch();
  await_runners(7);
  github.fault = [](const http::Request& request) {
    return request.url.find("/repos/") != std::string::npos
               ? std::optional(FakeGitHub::error(503, "Unavailable"))
               : std::nullopt;
  };
  scale(0, "repo");
  await_event("FailedUnregister");
  scale(0);
  CHECK(await_runners(6).front().starts_with("repo-"));
}

}  // namespace
}  // namespace autoscaler::test
