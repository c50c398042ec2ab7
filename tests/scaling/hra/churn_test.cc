// What gathers under load. It turns on milliseconds, so the clock and the store are simulated.

#include "tests/scaling/hra/simulated_pools.h"

namespace autoscaler::test {
namespace {

using github::JobAction;

struct Churning : SimulatedPools {
  // Jobs come and go in the other pool.
  void keep_busy(Duration length) {
    for (const MonoTime end = loop->now() + length; loop->now() < end; ++last_job) {
      send(JobAction::queued, "busy", last_job);
      send(JobAction::completed, "busy", last_job);
    }
  }

  std::int64_t last_job = 100;
};

TEST_CASE_METHOD(Churning, "without load, a count falls at once") {
  send(JobAction::queued, "calm", 1);
  CHECK(replicas() == 1);
  send(JobAction::completed, "calm", 1);
  CHECK(replicas() == 0);
}

TEST_CASE_METHOD(Churning, "without load, a status waits a quarter of a second for more changes") {
  send(JobAction::queued, "calm", 1);
  send(JobAction::queued, "calm", 2);
  loop.advance(150ms);
  CHECK(status() == 0);
  SECTION("that long") {
    loop.advance(100ms);
  }
  SECTION("but not at a shutdown") {
    engine.hras->begin_shutdown();
    loop.advance(25ms);
  }
  CHECK(status() == 2);
}

TEST_CASE_METHOD(Churning, "under load, a count rises at once, and falls within 3 s") {
  keep_busy(1s);
  for (const int job : {1, 2}) {
    send(JobAction::queued, "calm", job);
    CHECK(replicas() == job);
  }
  send(JobAction::completed, "calm", 1);
  keep_busy(2s);
  // A further fall does not begin the wait again.
  send(JobAction::completed, "calm", 2);
  keep_busy(700ms);
  CHECK(replicas() == 2);
  // The runner controllers of this process do not wait.
  CHECK(engine.hras->cache().find(calm)->replicas == 0);
  keep_busy(300ms);
  CHECK(replicas() == 0);
}

TEST_CASE_METHOD(Churning, "under load, a fall that the next job undoes is never written") {
  keep_busy(1s);
  const std::size_t before = store.history().size();
  keep_busy(10s);
  std::set<std::int64_t> counts;
  for (const auto& change : std::span(store.history()).subspan(before)) {
    if (change.plural == summerwind::deployment_resource.plural) {
      counts.insert(
          must(json::Document::parse(change.object)).root()["spec"]["replicas"].integer().value());
    }
  }
  // Those writes advance effectiveTime.
  CHECK(counts == std::set<std::int64_t>{1});
}

TEST_CASE_METHOD(Churning, "another's raise is undone at once, even under load") {
  keep_busy(1s);
  REQUIRE(store
              .handle({.method = "PATCH",
                       .url = "https://store.invalid" +
                              summerwind::deployment_resource.object_path(calm),
                       .body = R"({"spec":{"replicas":3}})"},
                      0)
              .status == 200);
  REQUIRE(replicas() == 3);
  keep_busy(100ms);
  CHECK(replicas() == 0);
}

TEST_CASE_METHOD(Churning, "under load, a status lags by at most 10 s") {
  keep_busy(1s);
  send(JobAction::queued, "calm", 1);
  keep_busy(9s);
  CHECK(status() == 0);
  keep_busy(1s);
  CHECK(status() == 1);
}

TEST_CASE_METHOD(Churning, "what has gathered is written when the load ends, or the service does") {
  send(JobAction::queued, "calm", 1);
  rest();
  keep_busy(1s);
  send(JobAction::completed, "calm", 1);
  REQUIRE(replicas() == 1);
  CHECK_FALSE(engine.idle());
  SECTION("the load") {
    loop.advance(1s);
  }
  SECTION("the service") {
    engine.hras->begin_shutdown();
    keep_busy(100ms);
  }
  CHECK(replicas() == 0);
  CHECK(status() == 0);
}

TEST_CASE_METHOD(Churning, "a pool in a budget gives up its place at once, even under load") {
  store.create(scaling::budget_resource, "team",
               R"({"spec":{"concurrent":5,"selector":{"matchLabels":{"pool":"calm"}}}})");
  send(JobAction::queued, "calm", 1);
  rest();
  REQUIRE(replicas() == 1);
  keep_busy(1s);
  send(JobAction::completed, "calm", 1);
  keep_busy(100ms);
  CHECK(replicas() == 0);
  CHECK(replicas("busy") == 1);
}

}  // namespace
}  // namespace autoscaler::test
