// One budget over pools of several kinds.

#include "runners/evryfs/names.h"
#include "scaling/budgets/budget.h"
#include "tests/health/views.h"
#include "tests/scale_sets/set_fleet.h"

namespace autoscaler::test {
namespace {

// The chart's roles for one namespace have no budgets.
struct Shared : SetFleet {
  Shared() { ns.add_budget("all", 4); }
  ~Shared() { CHECK(ns.remove_budgets()); }
  Shared(const Shared&) = delete;
  Shared& operator=(const Shared&) = delete;

  ServiceProcess::Options as_administrator() const {
    return settings({"--kubeconfig=" + LocalCluster::instance().file("admin.kubeconfig"),
                     "--controllers=scale-sets,evryfs"});
  }

  // By the first part of their names.
  void await_pods(const std::map<std::string, int>& wanted) {
    await([&] {
      std::map<std::string, int> found;
      for (const std::string& pod : split(field("pods", ".items[*].metadata.name"), ' ')) {
        ++found[split(pod, '-').front()];
      }
      return found == wanted;
    });
  }

  void set_cap(int cap) {
    ns.call("PATCH", scaling::budget_resource.object_path({.name = k8s::ObjectName("all")}),
            fmt::format(R"({{"spec":{{"concurrent":{}}}}})", cap));
  }

  void queue_for(const std::string& label, int count) {
    for (const JobPayload& job : jobs(count, {.id = last_job + 1, .labels = {label}})) {
      if (label == "set") {
        actions.queue(job);
      } else {
        deliver(job);
      }
      last_job = job.id;
    }
  }

  std::int64_t last_job = 0;
};

TEST_CASE_METHOD(
    Shared, "a RunnerDeployment with no HRA, or a broken one, is capped at its share and named") {
  add_deployment("ci", 6);
  const bool has_hra = GENERATE(false, true);
  if (has_hra) {
    ns.add_hra({});
    ns.patch_hra_spec("ci", R"("maxReplicas":null)");
  }
  ns.add_pool({.name = "other", .labels = {"other"}});
  start(as_administrator());
  await_pods({{"ci", 4}});

  queue_for("other", 9);
  await_pods({{"ci", 1}, {"other", 3}});
  await([&] {
    return status().find("the budget all gives it 1 of its 6 places") != std::string::npos;
  });
  CHECK_THAT(Scenario::run({"doctor"}, as_administrator()).output,
             has("/ci: the budget all gives it"));
  await_event("the budget all gives it");
  CHECK(field("runnerdeployment/ci", ".spec.replicas") == "6");
  CHECK(count_of(R"(/ci","event":"RunnerCreated")", service().child().output()) == 4);

  CHECK(ns.remove_budgets());
  await_pods({{"ci", 6}, {"other", 9}});
  CHECK_THAT(field("runnerdeployment/ci", ".metadata.annotations"), !has("dev/places"));
}

TEST_CASE_METHOD(Shared,
                 "a scale set, an evryfs pool and an HRA share a budget, over a restart too") {
  kubelet.set_fate(FakeKubelet::Fate::stays_pending);
  add_set("", "set");
  ns.add_pool({.name = "hra", .labels = {"hra"}});
  start(as_administrator());
  await_session("set");
  queue_for("set", 6);
  await_pods({{"set", 4}});
  await([&] {
    return status().find("the budget all gives it 4 of its 6 places") != std::string::npos;
  });
  CHECK_THAT(
      Scenario::run({"explain", "--repo=acme/app", "--labels=set"}, as_administrator()).output,
      has("the budget all gives it 4"));

  queue_for("hra", 6);
  await_pods({{"hra", 2}, {"set", 2}});
  ns.call(
      "POST", runners::evryfs::pool_resource.collection_path(ns.name()),
      R"({"apiVersion":"garo.tietoevry.com/v1alpha1","kind":"GithubActionRunner","metadata":{"name":"gar"},
          "spec":{"organization":"acme","minRunners":5,"maxRunners":5,"podTemplateSpec":{"spec":{"containers":[{"name":"runner","image":"r"}]}}}})");
  await_pods({{"gar", 1}, {"hra", 1}, {"set", 2}});
  CHECK(await_field("runnerbudget/all", ".status.used} {.status.pools", "4 3") == "4 3");

  // With an odd place, which pool gets it could change at a restart.
  set_cap(5);
  await_pods({{"gar", 1}, {"hra", 2}, {"set", 2}});
  const std::string pods = field("pods", ".items[*].metadata.name");
  CHECK(service().stop() == 0);
  start(as_administrator()).await_log("listening for jobs");
  set_cap(9);
  await_pods({{"gar", 1}, {"hra", 4}, {"set", 4}});
  for (const std::string& pod : split(pods, ' ')) {
    CHECK_THAT(field("pods", ".items[*].metadata.name"), has(pod));
  }
}

TEST_CASE_METHOD(Shared, "places that a team writes for itself give it no runner") {
  add_deployment("ci", 9);
  const auto forge = [&] {
    ns.kubectl(
        {"annotate", "--overwrite", "runnerdeployment/ci", "runner-autoscaler.dev/places=9"});
  };
  const auto await_undone = [&] {
    CHECK(await_field("runnerdeployment/ci",
                      R"(.metadata.annotations.runner-autoscaler\.dev/places)", "4") == "4");
    await_pods({{"ci", 4}});
  };
  forge();
  start(as_administrator());
  await_undone();
  forge();
  await_undone();
  CHECK(service().stop() == 0);
  CHECK(count_of(R"("event":"RunnerCreated")", service().child().output()) <= 4);
}

TEST_CASE_METHOD(Shared, "a scale set that cannot work keeps no places") {
  add_set(R"("githubConfigSecret":"missing")", "set");
  ns.kubectl({"annotate", "autoscalingrunnerset/set", "runner-autoscaler.dev/places=4"});
  ns.add_pool({.name = "hra", .labels = {"hra"}});
  start(as_administrator());
  queue_for("hra", 6);
  await_pods({{"hra", 4}});
  CHECK(await_field("runnerbudget/all", ".status.used} {.status.pools", "4 2") == "4 2");
}

}  // namespace
}  // namespace autoscaler::test
