#include "tests/e2e/scenario.h"

namespace autoscaler::test {
namespace {

TEST_CASE_METHOD(Scenario, "the tenancy example serves its own repository, and no other", "[e2e]") {
  ns.apply_example("tenancy");
  ns.kubectl({"annotate", "hra", "everything", "runner-autoscaler.dev/priority=9"});
  ns.patch_hra_spec("everything", R"("metrics":[{"type":"PercentageRunnersBusy"}])");
  auto options = with_github({default_group});
  options.flags.push_back("--allow-scope=" + ns.name().str() + "=acme/site");
  start(options);
  const std::string reason =
      "--allow-scope does not let the namespace " + ns.name().str() + " serve acme";

  CHECK(deliver({.id = 1, .repository = "acme/site"}) == "scaled site by 1");
  CHECK_THAT(deliver({.id = 2}), has(no_pool) && has("/everything might, if it were usable") &&
                                     has("/everything: " + reason));
  CHECK_THAT(deliver({.id = 2, .labels = {"gpu"}}), has(no_pool) && !has("might"));
  CHECK_THAT(service().await_log("pool needs attention"), has(reason));
  CHECK_THAT(service().await_log("cannot poll"), has(reason));

  // Neither a pod with the runner's name nor a completion brings it a job.
  ns.add_pod("runner", "everything");
  deliver({.action = "in_progress", .id = 1, .repository = "acme/site", .runner = "runner"});
  deliver({.action = "in_progress", .id = 2, .runner = "runner"});
  deliver({.action = "completed", .id = 3});
  CHECK(ns.reservations("site") == Names{"acme/site#1"});
  CHECK_FALSE(ns.hra("everything").annotation("ledger"));
  CHECK(github.calls.all == 0);
}

TEST_CASE_METHOD(Scenario, "a refused pool that polls falls to its minimum") {
  ns.add_pool({.min = 1});
  ns.patch_hra_spec("ci", R"("metrics":[{"type":"PercentageRunnersBusy"}])");
  ns.patch(summerwind::deployment_resource, "ci", R"({"spec":{"replicas":8}})");
  start({.flags = {"--allow-scope=elsewhere=acme"}});
  CHECK(ns.await_replicas(1) == 1);
}

TEST_CASE_METHOD(Scenario, "a namespace that --allow-scope does not name only releases its jobs",
                 "[e2e]") {
  ns.add_pool({});
  start();
  play("Q1");
  CHECK(service().stop() == 0);
  start({.flags = {"--allow-scope=elsewhere=acme"}});
  CHECK(play("Q2 D1") == Counts{1, 0});
  CHECK(ns.await_replicas(0) == 0);
}

}  // namespace
}  // namespace autoscaler::test
