// What the leader does when its writes fail, or their results are unknown.

#include "tests/scaling/hra/engine_fixture.h"
#include "tests/support/target_log.h"

namespace autoscaler::test {
namespace {

struct AuthorityFixture : EngineFixture {
  AuthorityFixture() = default;
  AuthorityFixture(const AuthorityFixture&) = delete;
  AuthorityFixture& operator=(const AuthorityFixture&) = delete;
  ~AuthorityFixture() { CHECK(ns.remove_budgets()); }

  // Writes whose path holds `part` get a 500. Each is kept in `refused`.
  void fail_writes(const std::string& part) {
    lag.fault = [this, part](const http::Request& request) -> std::optional<http::Response> {
      if (request.method == "GET" || request.url.find(part) == std::string::npos) {
        return std::nullopt;
      }
      refused.push_back(request);
      return http::Response{.status = 500};
    };
  }

  void await_refusals(std::size_t count = 3) {
    const std::size_t before = refused.size();
    REQUIRE(loop.eventually([&] { return refused.size() >= before + count; }));
  }

  void elect(const std::string& identity) {
    settings.leader_lease = ns.key("leader");
    settings.identity = k8s::HolderIdentity(identity);
  }

  std::vector<http::Request> refused;
};

TEST_CASE_METHOD(AuthorityFixture,
                 "a leader that cannot renew stops writing before another can start") {
  ns.apply_example("leader-election");
  ns.add_pool({});
  elect("first");
  auto& first = start(lag);
  REQUIRE(ns.await_replicas(0) == 0);
  elect("second");
  auto& second = start();
  fail_writes("/leases/");

  const MonoTime cut_off = loop->now();
  MonoTime last_lead = cut_off;
  for (int job = 1; !second.leadership().leads(); ++job) {
    REQUIRE(loop->now() < cut_off + 20s);
    const bool led = first.leadership().leads();
    const std::uint64_t writes = first.writes().successes.at("replicas");
    CHECK(send(first, job % 2 == 1 ? JobAction::queued : JobAction::completed, (job + 1) / 2) !=
          Outcome::unavailable);
    CHECK((led || first.writes().successes.at("replicas") == writes));
    last_lead = led ? loop->now() : last_lead;
    loop.advance(250ms);
  }
  CHECK(last_lead < cut_off + 11s);
  CHECK(loop->now() > last_lead + 4s);
  CHECK(first.writes().successes.at("replicas") > 1);
}

TEST_CASE_METHOD(
    AuthorityFixture,
    "a leader's write carries a deadline inside its Lease, and work resumes after a lapse") {
  ns.apply_example("leader-election");
  ns.add_pool({});
  elect("only");
  auto& engine = start(lag);
  REQUIRE(ns.await_replicas(0) == 0);
  fail_writes("/apis/");
  ns.patch_hra_spec("ci", R"("minReplicas":3)");
  std::optional<std::int64_t> shortest;
  for (const MonoTime cut_off = loop->now(); engine.leadership().leads();) {
    REQUIRE(loop->now() < cut_off + 20s);
    loop.advance(100ms);
    ns.target();  // Real time passes meanwhile.
  }
  for (const http::Request& request : refused) {
    if (request.url.find("/runnerdeployments/") != std::string::npos) {
      shortest = std::stoll(request.url.substr(request.url.rfind("&timeout=") + 9));
    }
  }
  CHECK(shortest.value() < 8'000);
  lag.fault = nullptr;
  CHECK(ns.await_replicas(3) == 3);
}

TEST_CASE_METHOD(AuthorityFixture,
                 "a job does not wait for an overflow pool that cannot be written") {
  ns.add_pool({.max = 1});
  ns.add_pool(
      {.name = "spare", .annotations = R"("runner-autoscaler.dev/accept-overflow":"true")"});
  auto& engine = start(lag);
  fail_writes("/horizontalrunnerautoscalers/spare?");
  for (const int job : {1, 2}) {
    CHECK(loop.run(begin(engine, JobAction::queued, job)).outcome == Outcome::reserved);
  }
  CHECK(refused.size() == 1);
  CHECK(ns.reservations().size() == 2);
}

TEST_CASE_METHOD(AuthorityFixture, "no pool is raised while another's budget is not known") {
  ns.add_pool({.hra_labels = R"("team":"x")"});
  ns.patch(summerwind::deployment_resource, "ci", R"({"spec":{"replicas":3}})");
  ns.add_pool({.name = "other", .min = 3});
  ns.add_budget(
      "a", 9,
      R"("selector":{"matchLabels":{"team":"x"}},"namespaceSelector":{"matchLabels":{"no":"such"}})");
  ns.add_budget("b", 3);
  int refusals = 0;
  lag.fault = [&](const http::Request& request) {
    const bool lists_namespaces = request.url.find("/api/v1/namespaces?") != std::string::npos;
    refusals += lists_namespaces ? 1 : 0;
    return lists_namespaces ? std::optional(http::Response{.status = 500}) : std::nullopt;
  };
  launch(lag);
  CHECK(ns.await_replicas(0, "other") == 0);
  // The retries back off, which leaves ample time for a wrong raise.
  CHECK(loop.eventually([&, since = loop->now(), seen = refusals] {
    return refusals > seen && loop->now() > since + 2s;
  }));
  CHECK(ns.target("other").replicas == 0);
  lag.fault = nullptr;
  CHECK(ns.await_replicas(3, "other") == 3);
  CHECK(ns.target().replicas == 0);
}

TEST_CASE_METHOD(AuthorityFixture, "only the leader runs recovery") {
  ns.apply_example("leader-election");
  ns.add_pool({});
  settings.hooks = {must(github::Hook::parse("orgs/acme/hooks/7"))};
  settings.recovery_interval = 100ms;
  elect("first");
  auto& first = start();
  REQUIRE(loop.eventually([&] { return first.leadership().leads(); }));
  elect("second");
  auto& second = start(ns.transport(), &connect_github());
  github.log_attempt(github.jobs[1] = {}, 502);
  pass(second, 2s);
  // It reads the log once, for jobs that had no pool.
  CHECK(github.calls.all == 1);
  CHECK(github.calls.replayed.empty());
  CHECK(second.hras->recovery_lag() == 0s);
  loop->spawn(first.leadership().resign());
  CHECK(ns.await_replicas(1) == 1);
}

TEST_CASE_METHOD(AuthorityFixture,
                 "no pool is raised into places that another has failed to give up") {
  ns.add_pool({});
  ns.add_pool({.name = "idle", .labels = {"idle"}, .min = 3});
  ns.add_budget("all", 4);
  auto& targets = loop.make<TargetLog>(loop, ns);
  auto& engine = start(lag);
  REQUIRE(ns.await_replicas(3, "idle") == 3);
  fail_writes("/runnerdeployments/idle");
  for (const int job : {1, 2, 3}) {
    loop.run(begin(engine, JobAction::queued, job));
  }
  CHECK(ns.await_replicas(1) == 1);
  await_refusals();
  CHECK(ns.target().replicas == 1);
  lag.fault = nullptr;
  CHECK(ns.await_replicas(3) == 3);
  CHECK(targets.peak == 4);
}

TEST_CASE_METHOD(AuthorityFixture,
                 "a raise whose result is unknown keeps its places until it cannot land") {
  ns.add_pool({});
  ns.add_pool({.name = "idle", .labels = {"idle"}, .min = 1});
  ns.add_budget("all", 1);
  auto& engine = start(lag);
  REQUIRE(ns.await_replicas(1, "idle") == 1);
  fail_writes("/runnerdeployments/ci");
  loop.run(begin(engine, JobAction::queued, 1));
  await_refusals();
  CHECK(send(engine, JobAction::completed, 1) == Outcome::released);
  pass(engine, 2s);
  CHECK(ns.target("idle").replicas == 0);

  SECTION("it never does") {
    pass(engine, 10s);
  }
  SECTION("it lands late") {
    lag.fault = nullptr;
    ns.patch(summerwind::deployment_resource, "ci", refused.back().body);
  }
  CHECK(ns.await_replicas(1, "idle") == 1);
  CHECK(ns.target().replicas == 0);
}

}  // namespace
}  // namespace autoscaler::test
