#include "tests/e2e/scenario.h"

namespace autoscaler::test {
namespace {

struct Running : Scenario {
  std::string start_on(std::int64_t job, const std::string& runner) {
    return deliver({.action = "in_progress", .id = job, .runner = runner});
  }
};

TEST_CASE_METHOD(Running, "a job whose queued was lost is counted when it starts", "[e2e]") {
  ns.add_pool({});
  start();
  CHECK(play("Q2 P1") == Counts{1, 2});
  CHECK(ns.await_replicas(2) == 2);
  CHECK(*ns.hra().reservations.at(1).expiration_time - loop.timestamp() > 5h + 59min);
  CHECK(play("D1") == Counts{1});
  CHECK(ns.await_replicas(1) == 1);
}

TEST_CASE_METHOD(Running, "a reservation follows its job to another pool's runner", "[e2e]") {
  const auto kind = GENERATE(kinds::deployment, kinds::runner_set);
  ns.add_pool({});
  ns.add_pool({.name = "large", .labels = {"ci", "big"}, .kind = kind});
  start();
  deliver({});
  deliver({.id = 2, .labels = {"big"}});
  ns.add_pod("any-name", "large", kind);
  CHECK(start_on(1, "any-name") == "scaled large by 1");
  CHECK(ns.reservations().empty());
  CHECK(ns.await_replicas(0) == 0);
  CHECK(ns.await_replicas(2, "large") == 2);
}

TEST_CASE_METHOD(Running, "a job that another cluster takes needs nothing from us", "[e2e]") {
  ns.add_pool({});
  start();
  play("Q1");
  CHECK(start_on(1, GENERATE("ci-x7k2p-abcde", "GitHub Actions 5", "a,b=c")) == "scaled ci by -1");
  CHECK(play("Q1") == Counts{0});
  CHECK(ns.await_replicas(0) == 0);
}

TEST_CASE_METHOD(Running, "a name that proves nothing releases nothing", "[e2e]") {
  ns.add_pool({});
  ns.add_pool({.name = "other", .labels = {"ci", "x"}});
  const std::string runner = GENERATE("", "chosen-by-the-pool");
  if (!runner.empty()) {
    ns.patch(
        summerwind::deployment_resource, "other",
        R"({"spec":{"template":{"spec":{"containers":[{"name":"runner","env":[{"name":"RUNNER_NAME","value":"x"}]}]}}}})");
  }
  start();
  play("Q1");
  CHECK_THAT(start_on(1, runner), has("the job is running"));
  CHECK(start_on(2, runner) == "scaled ci by 1");
  CHECK(ns.await_replicas(2) == 2);
}

TEST_CASE_METHOD(Running, "a job is released when its runner's pod goes, even while we are down",
                 "[e2e]") {
  ns.add_pool({});
  start();
  play("Q1 P1 Q2 P2");
  REQUIRE(ns.await_replicas(2) == 2);
  ns.remove(k8s::pod_resource, runner_of(1));
  CHECK(ns.await_replicas(1) == 1);
  CHECK_THAT(service().await_log("is gone"), has("acme/app#1"));

  CHECK(service().stop() == 0);
  ns.remove(k8s::pod_resource, runner_of(2));
  start();
  CHECK(ns.await_replicas(0) == 0);
}

TEST_CASE_METHOD(Running, "replacing a used runner advances effectiveTime at the same count",
                 "[e2e]") {
  ns.add_pool({.max = 2});
  start();
  play("Q1 Q2 Q3 P1 P2");
  REQUIRE(ns.await_replicas(2) == 2);
  const Timestamp before = loop.timestamp();
  REQUIRE(loop.eventually([&] { return loop.timestamp() > before + 1s; }));
  play("D1");
  CHECK(loop.eventually([&] { return ns.target().effective_time > before; }));
  CHECK(ns.target().replicas == 2);
}

TEST_CASE_METHOD(Running, "of a queued and a running copy, the running one survives a restart",
                 "[e2e]") {
  ns.add_pool({});
  ns.add_pool({.name = "large", .labels = {"ci", "big"}});
  start();
  play("P1", "large");
  CHECK(service().stop() == 0);
  ns.patch(hra::hra_resource, "ci", R"({"spec":{"capacityReservations":
      [{"name":"acme/app#1","replicas":1,"expirationTime":"9999-01-01T00:00:00Z"}]}})");
  start();
  start();
  CHECK(loop.eventually([&] { return ns.reservations().empty(); }));
  CHECK(ns.await_replicas(0) == 0);
  CHECK(ns.await_replicas(1, "large") == 1);
}

TEST_CASE_METHOD(Running, "a cutover from ARC counts nothing twice", "[e2e]") {
  ns.add_pool({});
  ns.patch(
      hra::hra_resource, "ci",
      fmt::format(
          R"({{"spec":{{"capacityReservations":[{{"replicas":1,"effectiveTime":"{}","expirationTime":"{}"}}]}}}})",
          format_timestamp(loop.timestamp()), format_timestamp(loop.timestamp() + 10min)));
  start();
  CHECK(play("P1 D1") == Counts{1, 0});
  CHECK(ns.await_replicas(0) == 0);
}

TEST_CASE_METHOD(Running,
                 "without the right to read pods, a name moves a job but never releases it",
                 "[e2e]") {
  ns.add_pool({});
  ns.add_pool({.name = "ci-large", .labels = {"ci", "big"}});
  start(least_role());
  CHECK_THAT(service().await_log("cannot read pods"), has("doing without"));
  play("Q1 Q2");
  CHECK(start_on(1, "ci-large-x7k2p-abcde") == "scaled ci-large by 1");
  CHECK_THAT(start_on(2, "somewhere-else"), has("the job is running"));
  CHECK_THAT(start_on(3, "somewhere-else"), has("fits no pool"));
  CHECK(ns.reservations() == Names{"acme/app#2"});
  const std::string log = service().child().output();
  CHECK(log.find("cannot read pods") == log.rfind("cannot read pods"));
}

TEST_CASE_METHOD(Running,
                 "deliveries missed while we were down are recovered from each kind of hook",
                 "[e2e]") {
  ns.add_pool({});
  for (const JobPayload& job : jobs(3)) {
    github.log_attempt(job, 502);
    github.jobs[job.id] = job;
  }
  github.jobs[2].action = "completed";
  github.jobs[3] = {.action = "in_progress", .id = 3, .runner = runner_of(3)};
  ns.add_pod(runner_of(3), "ci");
  auto options = with_github({default_group});
  options.flags.insert(options.flags.end(), {"--github-hook", GENERATE("app", "orgs/acme/hooks/7",
                                                                       "repos/acme/app/hooks/9")});
  start(options);
  CHECK(loop.eventually([&] { return service().metric("recovered_deliveries_total") == 3; }));
  auto held = ns.reservations();
  std::ranges::sort(held);
  CHECK(held == Names{"acme/app#1", "acme/app#3"});
  CHECK(ns.await_replicas(2) == 2);
  CHECK(service().metric("recovery_backlog") == 0);
}

TEST_CASE_METHOD(Running, "a job is not moved into a ledger that a newer version keeps", "[e2e]") {
  ns.add_pool({});
  ns.add_pool({.name = "large",
               .labels = {"ci", "big"},
               .annotations = R"("runner-autoscaler.dev/ledger":"{\"v\":2}")"});
  start();
  CHECK(play("Q1 P1", "large") == Counts{0, 0});
  CHECK(*ns.hra().reservations.at(0).expiration_time - loop.timestamp() > 5h);
}

}  // namespace
}  // namespace autoscaler::test
