#include "tests/scaling/hra/engine_fixture.h"
#include "tests/support/captured_log.h"

namespace autoscaler::test {
namespace {

TEST_CASE_METHOD(EngineFixture, "no pool is acted on or blamed until all the first lists are in") {
  const std::string late =
      GENERATE("/horizontalrunnerautoscalers?", "/runnerdeployments?", "/runnersets?");
  CAPTURE(late);
  ns.apply_example("leader-election");
  ns.add_pool({.min = 2});
  ns.patch_hra_spec("ci", R"("scaleUpTriggers":null,"metrics":[{"type":"PercentageRunnersBusy"}])");
  ns.add_hra({.name = "orphan"});
  settings.leader_lease = ns.key("leader");
  settings.identity = k8s::HolderIdentity("only");

  // The Lease comes after the other two lists, so that a new leader finds the pools half known.
  int refusals = 0;
  lag.fault = [&](const http::Request& request) -> std::optional<http::Response> {
    const bool is_late = request.url.find(late) != std::string::npos;
    refusals += is_late ? 1 : 0;
    const bool too_soon = refusals < 3 && request.url.find("/leases") != std::string::npos;
    return is_late || too_soon ? std::optional(http::Response{.status = 500}) : std::nullopt;
  };
  CapturedLog warnings(log::Level::warn);
  auto& engine = launch(lag, &connect_github());
  REQUIRE(loop.eventually([&] { return engine.leadership().leads(); }));
  REQUIRE(loop.eventually([&, seen = refusals] { return refusals > seen; }));
  CHECK_FALSE(engine.readiness());
  CHECK_FALSE(ns.target().replicas.has_value());
  CHECK(github.calls.runner_pages == 0);

  lag.fault = nullptr;
  CHECK(ns.await_replicas(2) == 2);
  CHECK(loop.eventually([&] { return github.calls.runner_pages > 0; }));
  auto blamed = warnings.finish();
  std::erase_if(blamed, [](const std::string& line) {
    return line.find("pool needs attention") == std::string::npos;
  });
  REQUIRE(blamed.size() == 1);
  CHECK_THAT(blamed.front(), has("/orphan"));
}

TEST_CASE_METHOD(EngineFixture, "a shutdown waits for every first read that replicas wait for") {
  const std::string late = GENERATE("/runnerbudgets?", "/namespaces?");
  CAPTURE(late);
  ns.add_pool({.min = 2});
  ns.add_budget("team", 1, R"("selector":{},"namespaceSelector":{"matchLabels":{"team":"x"}})");
  int refusals = 0;
  lag.fault = [&](const http::Request& request) -> std::optional<http::Response> {
    const bool is_late = request.url.find(late) != std::string::npos;
    refusals += is_late ? 1 : 0;
    return is_late ? std::optional(http::Response{.status = 500}) : std::nullopt;
  };
  const auto& engine = launch(lag);
  CHECK(loop.eventually([&] { return refusals > 2; }));
  CHECK_FALSE(engine.idle());

  lag.fault = nullptr;
  CHECK(loop.eventually([&] { return engine.idle(); }));
  CHECK(ns.target().replicas == 2);
  CHECK(ns.remove_budgets());
}

}  // namespace
}  // namespace autoscaler::test
