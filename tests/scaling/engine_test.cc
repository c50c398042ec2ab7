#include "scaling/engine.h"

#include "github/api_url.h"
#include "tests/support/builders.h"
#include "tests/support/catch.h"
#include "tests/support/fake_github.h"
#include "tests/support/local_cluster.h"

// The loops on a real API server, with a clock that can skip ahead and watches that can be held.
namespace autoscaler::test {
namespace {

using github::JobAction;
using scaling::Outcome;

// Holds back what watches of HRAs bring, which makes a replica's cache stale.
struct LaggingWatch final : http::Transport {
  explicit LaggingWatch(http::Transport& real) : inner(real) {}

  Task<Result<http::Response>> send(http::Request request, http::CallOptions options) override {
    if (options.on_data && request.url.find(k8s::hra_resource.plural) != std::string::npos) {
      deliver = std::exchange(options.on_data, [this](std::string_view bytes) {
        held += bytes;
        return lagging || deliver(std::exchange(held, {}));
      });
    }
    reads += request.method == "GET" ? 1 : 0;
    return inner.send(std::move(request), std::move(options));
  }

  http::Transport& inner;
  bool lagging = false;
  int reads = 0;
  std::string held;
  std::function<bool(std::string_view)> deliver;
};

struct EngineFixture {
  scaling::Engine& start(http::Transport& transport, github::Client* api = nullptr) {
    const auto config = LocalCluster::instance().config("service");
    auto& client = loop.make<k8s::Client>(loop, transport, config, must(load_identity(config)));
    auto& engine = loop.make<scaling::Engine>(loop, client, api,
                                              scaling::Settings{.watch_namespace = ns.name()});
    REQUIRE(loop.eventually([&] { return engine.readiness() && engine.idle(); }));
    return engine;
  }
  scaling::Engine& start() { return start(ns.transport()); }

  static Task<scaling::Decision> begin(scaling::Engine& engine, JobAction action, std::int64_t id) {
    github::JobEvent event{.action = action, .job = make_job()};
    event.job.id = github::JobId(id);
    return engine.dispatcher()->dispatch({}, std::move(event));
  }

  Outcome send(scaling::Engine& engine, JobAction action, std::int64_t id) {
    const Outcome outcome = loop.run(begin(engine, action, id)).outcome;
    REQUIRE(loop.eventually([&] { return engine.idle(); }));
    return outcome;
  }

  // Skips ahead in steps, so that no write is under way when the clock jumps.
  void pass(scaling::Engine& engine, Duration duration) {
    for (const MonoTime end = loop->now() + duration; loop->now() < end;) {
      loop.advance(std::min<Duration>(2s, std::chrono::ceil<Duration>(end - loop->now())));
      REQUIRE(loop.eventually([&] { return engine.idle(); }));
    }
  }

  github::Client& connect_github() {
    github.organizations["acme"].groups = {{.name = "Default", .is_default = true}};
    github.accepted_authorizations = {"Bearer t"};
    return loop.make<github::Client>(
        loop, github,
        github::Config{must(github::api_root("https://github.invalid")), "",
                       github::FixedCredentials{Secret("Bearer t")}});
  }

  TestLoop loop{TestLoop::Time::flowing};
  TestNamespace ns{loop};
  LaggingWatch& lag = loop.make<LaggingWatch>(ns.transport());
  FakeGitHub& github = loop.make<FakeGitHub>(loop, "");
};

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

TEST_CASE_METHOD(EngineFixture, "a backlog outlasts the duration, and every job gets its turn") {
  ns.add_pool({.max = 2, .duration = "1m"});
  auto& engine = start();
  for (int id = 1; id <= 5; ++id) {
    CHECK(send(engine, JobAction::queued, id) == Outcome::reserved);
  }
  for (int id = 1; id <= 5; ++id) {
    CHECK(ns.target().replicas == std::min(2, 6 - id));
    pass(engine, 25s);
    CHECK(send(engine, JobAction::completed, id) == Outcome::released);
    CHECK((id == 5 || ns.target().effective_time >= loop.timestamp() - 2s));
  }
  CHECK(ns.target().replicas == 0);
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
  CHECK(engine.stats().ledger_writes <= 2);
  CHECK(engine.stats().conflicts == 0);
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
    ns.patch(k8s::hra_resource, "ci", R"({"spec":{"capacityReservations":null}})");
    CHECK(send(stale, JobAction::queued, 2) == Outcome::reserved);
  }
  SECTION("it does not undo the other's scale-up") {
    const auto* hra = stale.pools().find(ns.key("ci"))->hra.get();
    CHECK(loop.eventually(
        [&] { return stale.pools().find(ns.key("ci"))->hra.get() != hra && stale.idle(); }));
    CHECK(stale.stats().replica_writes == 0);
  }
}

TEST_CASE_METHOD(EngineFixture, "a job that finished in one pool is withdrawn from another") {
  ns.add_pool({.name = "a"});
  ns.add_pool({.name = "b"});
  auto& fresh = start();
  auto& stale = start(lag);
  lag.lagging = true;
  ns.patch(k8s::hra_resource, "b",
           R"({"metadata":{"annotations":{"runner-autoscaler.dev/priority":"1"}}})");
  REQUIRE(loop.eventually([&] { return fresh.pools().find(ns.key("b"))->pool->priority == 1; }));
  CHECK(send(stale, JobAction::completed, 1) == Outcome::remembered);
  CHECK(loop.eventually([&] { return !fresh.pools().jobs().copies(github::JobId(1)).empty(); }));
  CHECK(send(fresh, JobAction::queued, 1) == Outcome::repeated);

  ns.patch(k8s::hra_resource, "b", R"({"spec":{"capacityReservations":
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
