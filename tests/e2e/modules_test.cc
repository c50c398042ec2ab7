// What the service needs of the cluster follows from --controllers, and may change while it runs.

#include "tests/e2e/scenario.h"

namespace autoscaler::test {
namespace {

struct Modules : Scenario {
  Modules() = default;
  Modules(const Modules&) = delete;
  Modules& operator=(const Modules&) = delete;
  ~Modules() { restore(); }

  // The cluster's other tests need it, so it comes back at the end.
  void uninstall(const std::string& plural) {
    missing = plural;
    ns.kubectl({"delete", "crd", plural + ".actions.summerwind.dev"});
  }

  void restore() {
    if (const std::string plural = std::exchange(missing, {}); !plural.empty()) {
      ns.kubectl({"apply", "--filename", source_path("deploy/crds/" + plural + ".yaml")});
      ns.kubectl(
          {"wait", "--for=condition=Established", "crd/" + plural + ".actions.summerwind.dev"});
    }
  }

  std::string page(const std::string& path) {
    return service().get(service().metrics_url() + path).body;
  }

  // The API server turns away the first watch of a kind while it fills its cache of that kind.
  bool is_watched(std::string_view kind) {
    const std::string up = fmt::format("runner_autoscaler_watch_up{{kind=\"{}\"}} 1", kind);
    return loop.eventually([&] { return page("/metrics").find(up) != std::string::npos; });
  }

  std::string missing;
};

TEST_CASE_METHOD(Modules, "the RunnerSet CRD may go and come back while the service runs") {
  ns.add_pool({});
  start();
  REQUIRE(is_watched("runnersets"));
  uninstall("runnersets");
  CHECK_THAT(deliver({.labels = {"ubuntu-latest"}}), has("no horizontalrunnerautoscaler"));
  CHECK_THAT(service().await_log("doing without a kind"), has("runnersets"));
  CHECK_THAT(deliver({.id = 2, .labels = {"ubuntu-latest"}}), has("no horizontalrunnerautoscaler"));
  CHECK(deliver({.id = 3}) == "scaled ci by 1");
  CHECK_THAT(page("/metrics"), !has(R"(watch_up{kind="runnersets"})"));

  restore();
  ns.add_pool({.name = "set", .labels = {"set"}, .min = 1, .kind = kinds::runner_set});
  REQUIRE(loop.eventually([&] { return ns.target("set").replicas == 1; }, 1min));
  CHECK(deliver({.id = 4, .labels = {"set"}}) == "scaled set by 1");
  CHECK(is_watched("runnersets"));
}

TEST_CASE_METHOD(Modules,
                 "the runners controller needs no HRA kind, and each of its watches shows") {
  uninstall("horizontalrunnerautoscalers");
  auto options = with_github({default_group});
  options.flags.insert(options.flags.end(),
                       {"--controllers=runners", "--arc-lease=none",
                        "--kubeconfig=" + LocalCluster::instance().file("admin.kubeconfig")});
  const Ran doctor = run({"doctor"}, options);
  INFO(doctor.output);
  CHECK(doctor.exit_code == 0);
  start(options).await_log("managing runners");
  CHECK(page("/readyz") == "ok");
  for (const char* kind :
       {"persistentvolumeclaims", "persistentvolumes", "pods", "runnerdeployments",
        "runnerreplicasets", "runners", "runnersets", "secrets", "statefulsets"}) {
    INFO(kind);
    CHECK(is_watched(kind));
  }
}

TEST_CASE_METHOD(Modules, "every report names a pool's kind", "[e2e]") {
  ns.add_pool({});
  start();
  play("Q1");
  const std::string kind = "HorizontalRunnerAutoscaler";
  const auto status = must(json::Document::parse(page("/status?format=json")));
  CHECK(status.root()["pools"].items().at(0)["kind"].text() == kind);
  const Ran explained = run_json({"explain", "--job=1", "--labels=ci"});
  CHECK(explained.json()["held"]["kind"].text() == kind);
  CHECK(explained.json()["candidates"].items().at(0)["kind"].text() == kind);
  CHECK(run_json({"release", "--job=1", "--dry-run"})
            .json()["released"]
            .items()
            .at(0)["kind"]
            .text() == kind);
  CHECK(run_json({"handback", "--dry-run"}).json()["pools"].items().at(0)["kind"].text() == kind);
}

TEST_CASE_METHOD(Modules, "a budget shows what ARC's manager uses of it, and changes nothing") {
  ns.add_pool({.min = 5});
  ns.patch(summerwind::deployment_resource, "ci", R"({"spec":{"replicas":3}})");
  ns.add_budget("beside-arc", 1);
  ns.call(
      "POST", k8s::lease_resource.collection_path(ns.name()),
      R"({"metadata":{"name":"manager"},"spec":{"holderIdentity":"arc","leaseDurationSeconds":3600}})");
  start({.flags = {"--arc-lease=" + ns.key("manager").str(),
                   "--kubeconfig=" + LocalCluster::instance().file("admin.kubeconfig")}});
  CHECK(loop.eventually([&] {
    return ns.kubectl({"get", "runnerbudget", "beside-arc", "--output=jsonpath={.status.used}"}) ==
           "3";
  }));
  CHECK(ns.target().replicas == 3);
  CHECK_FALSE(ns.hra().annotation("places"));
  ns.remove(k8s::lease_resource, "manager");
  CHECK(ns.await_replicas(1) == 1);
  CHECK(ns.remove_budgets());
}

}  // namespace
}  // namespace autoscaler::test
