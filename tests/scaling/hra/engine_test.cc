#include "tests/scaling/hra/engine_fixture.h"

namespace autoscaler::test {
namespace {

TEST_CASE_METHOD(EngineFixture,
                 "a runner used by an uncounted job is asked for again within about a minute") {
  ns.add_pool({});
  auto& engine = start();
  send(engine, JobAction::queued, 1);
  const Timestamp first = ns.target().effective_time.value();
  pass(engine, 55s);
  CHECK(ns.target().effective_time == first);
  pass(engine, 8s);
  CHECK(ns.target().effective_time >= first + 1min);
  CHECK(ns.target().replicas == 1);
}

TEST_CASE_METHOD(EngineFixture,
                 "a reservation expires and the delay ends by timer, then all is quiet") {
  ns.add_pool({.delay = std::nullopt, .duration = "2m"});
  auto& engine = start();
  send(engine, JobAction::queued, 1);
  pass(engine, 2min + 2s);
  CHECK(ns.reservations().empty());
  pass(engine, 7min + 50s);
  CHECK(ns.target().replicas == 1);
  pass(engine, 10s);
  CHECK(ns.target().replicas == 0);
  CHECK(ns.hra().status.desired_replicas == 0);
  CHECK(ns.hra().annotations.empty());

  const auto versions = std::pair(ns.hra().version, ns.target().version);
  pass(engine, 15min);
  CHECK(std::pair(ns.hra().version, ns.target().version) == versions);
}

TEST_CASE_METHOD(EngineFixture, "five long jobs on two places all get their turn") {
  ns.add_pool({.max = 2});
  auto& engine = start();
  for (int id = 1; id <= 5; ++id) {
    CHECK(send(engine, JobAction::queued, id) == Outcome::reserved);
  }
  for (const auto& round : std::vector<std::vector<int>>{{1, 2}, {3, 4}, {5}}) {
    for (const int id : round) {
      CHECK(start_on(engine, id) == Outcome::started);
    }
    const auto before = ns.target();
    pass(engine, 15min);
    CHECK(ns.target().version == before.version);
    for (const int id : round) {
      CHECK(ns.target().replicas == std::min(2, 6 - id));
      CHECK(send(engine, JobAction::completed, id) == Outcome::released);
      // Only a job that has just got a place needs a new runner.
      CHECK((ns.target().effective_time > before.effective_time) == (id < 5));
    }
  }
  CHECK(ns.target().replicas == 0);
}

TEST_CASE_METHOD(EngineFixture, "a long job holds its runner until the longest job duration") {
  ns.add_pool({});
  settings.max_job_duration = 20min;
  auto& engine = start();
  send(engine, JobAction::queued, 1);
  start_on(engine, 1);
  const auto version = ns.target().version;
  pass(engine, 19min);
  CHECK(ns.target().version == version);
  pass(engine, 1min + 2s);
  CHECK(ns.target().replicas == 0);
}

TEST_CASE_METHOD(EngineFixture, "a failed read of pods releases nothing, and is made good later") {
  ns.add_pool({});
  auto& engine = start(lag);
  send(engine, JobAction::queued, 1);
  lag.fault = [](const http::Request& request) {
    return request.url.find("fieldSelector") != std::string::npos
               ? std::optional(http::Response{500})
               : std::nullopt;
  };
  CHECK(send(engine, JobAction::in_progress, 1, "elsewhere") == Outcome::started);
  pass(engine, 1min);
  CHECK(ns.target().replicas == 1);
  lag.fault = nullptr;
  CHECK(ns.await_replicas(0) == 0);
}

TEST_CASE_METHOD(EngineFixture, "a job outlives a pool that is deleted before its write's reply") {
  const bool was_unplaced = GENERATE(false, true);
  CAPTURE(was_unplaced);
  auto& engine = start(lag);
  lag.patch_replies = Latch(loop);
  if (was_unplaced) {
    CHECK(send(engine, JobAction::queued, 1) == Outcome::unmatched);
  }
  ns.add_pool({});
  REQUIRE(loop.eventually([&] { return engine.pools().size() == 1; }));
  if (!was_unplaced) {
    loop.start(begin(engine, JobAction::queued, 1));
  }
  REQUIRE(loop.eventually([&] { return ns.reservations().size() == 1; }));
  ns.remove(hra::hra_resource, "ci");
  REQUIRE(loop.eventually([&] { return engine.pools().empty(); }));
  lag.patch_replies->set();
  REQUIRE(loop.eventually([&] { return engine.idle(); }));

  ns.add_pool({.name = "next"});
  CHECK(loop.eventually([&] { return ns.reservations("next").size() == 1; }));
}

TEST_CASE_METHOD(EngineFixture, "a write waits as long as a 429 asks") {
  ns.add_pool({});
  auto& engine = start(lag);
  int patches = 0;
  lag.fault = [&](const http::Request& request) {
    return request.method == "PATCH" && ++patches == 1
               ? std::optional(http::Response{429, {{"Retry-After", "5"}}})
               : std::nullopt;
  };
  const auto first = loop.start(begin(engine, JobAction::queued, 1));
  loop.advance(1s);
  const auto second = loop.start(begin(engine, JobAction::queued, 2));
  loop.advance(3s);
  CHECK(patches == 1);
  loop.advance(1s);
  CHECK(loop.finish(first).outcome == Outcome::reserved);
  CHECK(loop.finish(second).outcome == Outcome::reserved);
}

TEST_CASE_METHOD(EngineFixture, "an HRA that cannot be written leaves room for the others") {
  ns.add_pool({});
  ns.add_pool({.name = "healthy", .labels = {"other"}});
  settings.max_waiting_deliveries = 200;
  auto& engine = start(lag);
  lag.fault = [](const http::Request& request) {
    return request.url.find("autoscalers/ci?") != std::string::npos
               ? std::optional(http::Response{422, {}, "policy"})
               : std::nullopt;
  };
  std::shared_ptr<std::optional<scaling::Decision>> last;
  for (int id = 1; id <= 400; ++id) {
    last = loop.start(begin(engine, id % 2 == 0 ? JobAction::queued : JobAction::completed, id));
    loop.advance(0s);
    if (id == 150) {
      loop.advance(500ms);
      CHECK_THAT(last->value().reason, has("still being tried") && has("policy"));
    }
  }
  CHECK_THAT(last->value().reason, has("overloaded") && has("policy"));
  CHECK(loop.run(engine.job_sink()->dispatch({}, {github::JobAction::queued,
                                                  "",
                                                  {.id = github::JobId(999),
                                                   .organization = github::Owner("acme"),
                                                   .labels = labels_of({"other"})}}))
            .outcome == Outcome::reserved);
}

TEST_CASE_METHOD(EngineFixture, "a busy HRA is written about 20 times a second") {
  ns.add_pool({});
  auto& engine = start();
  const MonoTime began = loop->now();
  for (int id = 1; id <= 40; ++id) {
    loop.run(begin(engine, JobAction::completed, id));
  }
  CHECK(engine.writes().successes.at("ledger") == 40);
  CHECK(loop->now() - began >= 29 * 50ms);
}

TEST_CASE_METHOD(EngineFixture,
                 "a delivery reads nothing, and deliveries during a write share the next") {
  ns.add_pool({.max = 500});
  auto& engine = start(lag);
  const int reads = lag.reads;
  std::vector<std::shared_ptr<std::optional<scaling::Decision>>> decisions;
  for (int id = 1; id <= 200; ++id) {
    decisions.push_back(loop.start(begin(engine, JobAction::queued, id)));
  }
  for (const auto& decision : decisions) {
    CHECK(loop.finish(decision).outcome == Outcome::reserved);
  }
  CHECK(ns.await_replicas(200) == 200);
  CHECK(engine.writes().successes.at("ledger") <= 2);
  CHECK(engine.writes().conflicts == 0);
  CHECK(lag.reads == reads);
}

TEST_CASE_METHOD(EngineFixture, "a replica with a stale cache still answers rightly") {
  ns.add_pool({.max = 1});
  auto& fresh = start();
  auto& stale = start(lag);
  lag.lagging = true;
  send(fresh, JobAction::queued, 1);

  SECTION("it releases a job that it never saw queued") {
    CHECK(send(stale, JobAction::completed, 1) == Outcome::released);
    CHECK(ns.await_replicas(0) == 0);
  }
  SECTION("it does not revive a job that it never saw finish") {
    send(fresh, JobAction::completed, 1);
    CHECK(send(stale, JobAction::queued, 1) == Outcome::repeated);
    CHECK(ns.reservations().empty());
  }
  SECTION("it reads before it says that there is nothing to store") {
    send(stale, JobAction::queued, 2);
    ns.patch(hra::hra_resource, "ci", R"({"spec":{"capacityReservations":null}})");
    CHECK(send(stale, JobAction::queued, 2) == Outcome::reserved);
  }
  SECTION("it does not undo the other's scale-up") {
    // The new count makes it read the HRA, which its watch has not brought.
    CHECK(loop.eventually(
        [&] { return stale.hras->cache().find_held(github::JobId(1)) && stale.idle(); }));
    CHECK(stale.writes().successes.at("replicas") == 0);
  }
}

TEST_CASE_METHOD(EngineFixture, "a job that finished in one pool is withdrawn from another") {
  ns.add_pool({.name = "a"});
  ns.add_pool({.name = "b"});
  auto& fresh = start();
  auto& stale = start(lag);
  lag.lagging = true;
  ns.patch(hra::hra_resource, "b",
           R"({"metadata":{"annotations":{"runner-autoscaler.dev/priority":"1"}}})");
  REQUIRE(
      loop.eventually([&] { return fresh.hras->cache().find(ns.key("b"))->pool->priority == 1; }));
  CHECK(send(stale, JobAction::completed, 1) == Outcome::remembered);
  CHECK(loop.eventually(
      [&] { return !fresh.hras->cache().jobs().copies(github::JobId(1)).empty(); }));
  CHECK(send(fresh, JobAction::queued, 1) == Outcome::repeated);

  ns.patch(hra::hra_resource, "b", R"({"spec":{"capacityReservations":
      [{"name":"acme/app#1","replicas":1,"expirationTime":"9999-01-01T00:00:00Z"}]}})");
  CHECK(loop.eventually([&] { return ns.reservations("b").empty(); }));
}

TEST_CASE_METHOD(EngineFixture,
                 "a job that finishes while GitHub is being asked gets no reservation") {
  ns.add_pool({});
  auto& engine = start(ns.transport(), &connect_github());
  github.latency = 2s;
  const auto queued = loop.start(begin(engine, JobAction::queued, 1));
  CHECK(loop.run(begin(engine, JobAction::completed, 1)).outcome == Outcome::remembered);
  loop.advance(2s);
  CHECK(loop.finish(queued).outcome == Outcome::repeated);
  CHECK(ns.reservations().empty());
}

TEST_CASE_METHOD(EngineFixture, "a cached refusal is checked again after five seconds") {
  ns.add_pool({.group = "new"});
  auto& engine = start(ns.transport(), &connect_github());
  CHECK(send(engine, JobAction::queued, 1) == Outcome::unmatched);
  github.organizations["acme"].groups.push_back({.name = "new"});
  CHECK(send(engine, JobAction::queued, 2) == Outcome::unmatched);
  CHECK(github.calls.listings == 1);
  loop.advance(5s);
  CHECK(send(engine, JobAction::queued, 3) == Outcome::reserved);
  loop.advance(30s);
  CHECK(send(engine, JobAction::queued, 4) == Outcome::reserved);
  CHECK(github.calls.listings == 2);
}

}  // namespace
}  // namespace autoscaler::test
