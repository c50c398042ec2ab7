#include <regex>

#include "scaling/budgets/budget.h"
#include "scaling/hra/rules/routing/pool.h"
#include "tests/e2e/scenario.h"
#include "tests/support/target_log.h"

namespace autoscaler::test {
namespace {

using Replicas = std::vector<int>;

struct Budgeted : Scenario {
  Budgeted() = default;
  Budgeted(const Budgeted&) = delete;
  Budgeted& operator=(const Budgeted&) = delete;
  ~Budgeted() { CHECK(ns.remove_budgets()); }

  void add_pool(const std::string& name, PoolSpec pool = {}) {
    pool.name = name;
    pool.labels = {name};
    pool.hra_labels = R"("pool":")" + name + '"';
    ns.add_pool(pool);
    pools.push_back(name);
  }

  void set_cap(int cap, const std::string& name = "all") {
    ns.call("PATCH", scaling::budget_resource.object_path({.name = k8s::ObjectName(name)}),
            fmt::format(R"({{"spec":{{"concurrent":{}}}}})", cap));
  }

  // Waits for the pools to have these replicas, and returns what they have.
  Replicas await_replicas(const Replicas& wanted) {
    Replicas found;
    loop.eventually([&] {
      found.clear();
      std::ranges::transform(pools, std::back_inserter(found), [&](const std::string& pool) {
        return ns.target(pool).replicas.value_or(-1);
      });
      return found == wanted;
    });
    return found;
  }

  bool gets_places(const std::string& pool, std::optional<int> places) {
    return loop.eventually([&] { return hra::budget_share(ns.hra(pool)) == places; });
  }

  void run_job(std::int64_t id, const std::string& pool) {
    ns.add_pod(runner_of(id), pool);
    deliver({.action = "in_progress", .id = id, .labels = {pool}, .runner = runner_of(id)});
  }

  Names pools;
  TargetLog& targets = loop.make<TargetLog>(loop, ns);
};

TEST_CASE_METHOD(Budgeted, "the budget example shares its six places, and kubectl shows them",
                 "[e2e]") {
  ns.apply_example("budget");
  pools = {"backend", "frontend"};
  start();
  CHECK(await_replicas({1, 1}) == Replicas{1, 1});
  deliver_together(jobs(8, {.labels = {"backend"}}));
  CHECK(await_replicas({6, 0}) == Replicas{6, 0});
  deliver_together(jobs(2, {.id = 101, .labels = {"frontend"}}));
  CHECK(await_replicas({4, 2}) == Replicas{4, 2});
  CHECK(gets_places("backend", 4));
  CHECK(gets_places("frontend", 2));
  CHECK(loop.eventually([&] {
    return std::regex_search(
        ns.kubectl({"get", "runnerbudgets"}),
        std::regex("CONCURRENT +USED +WAITING +POOLS.*\nshared-nodes +6 +6 +4 +2 "));
  }));
  CHECK(targets.peak == 6);
  service().await_log("cut to 4 by the budget shared-nodes");
  service().await_log("waits for a place in the pool's budget");

  // The jobs without a place wait in the backlog, where their duration does not run.
  const auto in_backlog = [&] {
    return std::ranges::count_if(
        ns.hra("backend").reservations,
        [&](const hra::Reservation& entry) { return entry.live_at(loop.timestamp() + 1h); });
  };
  CHECK(loop.eventually([&] { return in_backlog() == 4; }));

  ns.kubectl({"delete", "runnerbudget", "shared-nodes"});
  CHECK(await_replicas({9, 3}) == Replicas{9, 3});
  CHECK(gets_places("backend", std::nullopt));
  CHECK(gets_places("frontend", std::nullopt));
  CHECK(loop.eventually([&] { return in_backlog() == 0; }));
}

TEST_CASE_METHOD(Budgeted,
                 "running jobs keep their places under a lowered cap, but the delay keeps none") {
  add_pool("a", {.delay = 3600});
  add_pool("b", {.delay = 3600});
  ns.add_budget("all", 5);
  start();
  deliver_together(jobs(5, {.labels = {"a"}}));
  for (const int id : {1, 2, 3}) {
    run_job(id, "a");
  }
  CHECK(await_replicas({5, 0}) == Replicas{5, 0});
  set_cap(1);
  deliver({.id = 11, .labels = {"b"}});
  CHECK(await_replicas({3, 0}) == Replicas{3, 0});
  deliver_together(jobs(5, {.action = "completed", .labels = {"a"}}));
  CHECK(await_replicas({0, 1}) == Replicas{0, 1});
}

TEST_CASE_METHOD(Budgeted, "an HRA belongs to every budget that selects it and its namespace") {
  for (const std::string pool : {"a", "b", "c"}) {
    add_pool(pool, {.min = 5});
  }
  ns.add_budget("1-elsewhere", 0,
                R"("selector":{},"namespaceSelector":{"matchLabels":{"team":"x"}})");
  ns.add_budget("2-only-a", 1, R"("selector":{"matchLabels":{"pool":"a"}})");
  ns.add_budget("3-not-c", 3,
                R"("selector":{"matchExpressions":[{"key":"pool","operator":"NotIn","values":["c"]},
      {"key":"pool","operator":"Exists"},{"key":"exempt","operator":"DoesNotExist"}]})");
  start();
  CHECK(await_replicas({1, 2, 5}) == Replicas{1, 2, 5});
  ns.kubectl({"label", "hra", "b", "exempt=yes"});
  CHECK(await_replicas({1, 5, 5}) == Replicas{1, 5, 5});
  CHECK(gets_places("b", std::nullopt));
  ns.kubectl({"label", "namespace", ns.name().str(), "team=x"});
  CHECK(await_replicas({0, 0, 0}) == Replicas{0, 0, 0});
}

TEST_CASE_METHOD(Budgeted, "a team's budget holds within the company's, and explain names each") {
  add_pool("a");
  add_pool("b");
  ns.add_budget("company", 8);
  ns.add_budget("team", 2, R"("selector":{"matchLabels":{"pool":"a"}})");
  start();
  deliver_together(jobs(9, {.labels = {"a"}}));
  CHECK(await_replicas({2, 0}) == Replicas{2, 0});
  deliver_together(jobs(9, {.id = 11, .labels = {"b"}}));
  CHECK(await_replicas({2, 6}) == Replicas{2, 6});
  const auto names = [&](const std::string& pool, int first, const std::string& text) {
    return loop.eventually([&] {
      std::string said;
      for (int job = first; job < first + 7; ++job) {
        said += run({"explain", fmt::format("--job={}", job), "--labels=" + pool}).output;
      }
      return said.find("a place in the pool: " + text) != std::string::npos;
    });
  };
  CHECK(names("a", 1, "the budget team gives it 2 of its 10 places"));
  CHECK(names("b", 11, "the budget company gives it 6 of its 10 places"));
  set_cap(9, "team");
  CHECK(await_replicas({4, 4}) == Replicas{4, 4});
}

TEST_CASE_METHOD(Budgeted, "the cap holds through bursts on two replicas and a change of leader") {
  ns.apply_example("leader-election");
  for (const std::string pool : {"a", "b", "c"}) {
    add_pool(pool, {.min = 1, .delay = 3600});
  }
  ns.add_budget("all", 7);
  const ServiceProcess::Options options{
      .flags = {"--enable-leader-election", "--leader-election-namespace=" + ns.name().str()}};
  start(options).await_log(R"("msg":"leading")");
  start(options);
  for (int round = 0; round < 6; ++round) {
    const JobPayload like{.id = 100LL * round + 1,
                          .labels = {pools.at(static_cast<std::size_t>(round) % 3)}};
    deliver_together(jobs(20, like));
    if (round == 2) {
      CHECK(processes.front().stop() == 0);
      processes.pop_front();
      start(options);
    }
    if (round < 4) {
      deliver_together(jobs(20, {.action = "completed", .id = like.id, .labels = like.labels}));
    }
  }
  CHECK(await_replicas({0, 4, 3}) == Replicas{0, 4, 3});
  CHECK(loop.eventually([&] { return targets.total == 7; }));
  CHECK(targets.peak == 7);
}

TEST_CASE_METHOD(Budgeted, "without the CRD, or the right to read it, everything else works") {
  add_pool("a", {.annotations = R"("runner-autoscaler.dev/places":"0")"});
  ns.add_budget("all", 0);
  const std::string crd = source_path("deploy/crds/runnerbudgets.yaml");
  const bool installed = GENERATE(true, false);
  if (!installed) {
    ns.kubectl({"delete", "--filename", crd});
  }
  start(installed ? least_role() : ServiceProcess::Options());
  CHECK_THAT(service().await_log("cannot read runnerbudgets"), has("doing without"));
  deliver({.labels = {"a"}});
  CHECK(await_replicas({1}) == Replicas{1});
  CHECK(gets_places("a", std::nullopt));
  ns.kubectl({"apply", "--server-side", "--filename", crd});
  ns.kubectl({"wait", "--for=condition=established", "--filename", crd});
}

TEST_CASE_METHOD(Budgeted, "the CRD refuses a budget that could not mean what it says") {
  CHECK_THROWS_WITH(ns.add_budget("x", -1), has("concurrent"));
  CHECK_THROWS_WITH(ns.add_budget("x", 1, R"("namespaceSelector":{})"), has("selector"));
  CHECK_THROWS_WITH(
      ns.add_budget("x", 1, R"("selector":{"matchExpressions":[{"key":"a","operator":"In"}]})"),
      has("need values"));
}

}  // namespace
}  // namespace autoscaler::test
