#include <csignal>

#include "tests/e2e/scenario.h"

namespace autoscaler::test {
namespace {

TEST_CASE_METHOD(Scenario, "a job scales its pool up and down, and says so", "[e2e]") {
  const auto kind = GENERATE(kinds::deployment, kinds::runner_set);
  ns.add_pool({.min = 1, .duration = "30m", .kind = kind});
  start();
  auto request = signed_delivery(service().webhook_url(), JobPayload{.id = 100520616165}.json());
  set_header(request, "X-GitHub-Delivery", "72d3162e");
  CHECK(service().send(request).body == "scaled ci by 1");

  const hra::Reservation stored = ns.hra().reservations.at(0);
  CHECK(stored == hra::Reservation{"acme/app#100520616165", 1, stored.effective_time,
                                   *stored.effective_time + 30min});
  CHECK(std::chrono::abs(*stored.effective_time - loop.timestamp()) < 10s);
  CHECK(ns.await_replicas(2) == 2);
  CHECK(ns.target().effective_time == stored.effective_time);
  CHECK(loop.eventually([&] { return ns.hra().status.desired_replicas == 2; }));
  CHECK(ns.hra().status.last_scale_out);
  CHECK_THAT(service().await_log("72d3162e"), has("acme/app#100520616165") &&
                                                  has(ns.key("ci").str()) &&
                                                  has("the only pool that can take [ci]"));

  CHECK(deliver({.action = "completed", .id = 100520616165}) == "scaled ci by -1");
  CHECK(ns.await_replicas(1) == 1);
}

TEST_CASE_METHOD(Scenario, "jobs are counted, not events", "[e2e]") {
  ns.add_pool({});
  start();
  SECTION("re-run of failed jobs") {
    CHECK(play("Q203 D201 D202 D204") == Counts{1, 1, 1, 1});
  }
  SECTION("approval gate") {
    CHECK(play("Q1 W1 Q1 P1 D1 Q2") == Counts{1, 1, 1, 1, 0, 1});
  }
  SECTION("late waiting") {
    CHECK(play("Q1 Q1 W1") == Counts{1, 1, 1});
  }
  SECTION("cancelled before assignment") {
    play("Q1 Q2");
    CHECK(deliver({.action = "completed", .id = 2, .conclusion = "cancelled"}) ==
          "scaled ci by -1");
    CHECK(ns.reservations() == Names{"acme/app#1"});
  }
  SECTION("any order, any repeats") {
    play("Q9");
    std::string order = "DPQ";
    int id = 10;
    do {
      ++id;
      for (const char action : order) {
        play(fmt::format("{0}{1} {0}{1}", action, id));
      }
      CHECK(ns.reservations() == Names{"acme/app#9"});
    } while (std::ranges::next_permutation(order).found);
  }
  SECTION("a renamed repository") {
    play("Q1 Q2");
    CHECK(deliver({.action = "completed", .labels = {}, .repository = "other/name"}) ==
          "scaled ci by -1");
  }
  CHECK(ns.await_replicas(1) == 1);
}

TEST_CASE_METHOD(Scenario, "two replicas take deliveries at once", "[e2e]") {
  const int count = GENERATE(6, 200);
  ns.add_pool({.max = 500});
  start();
  start();
  deliver_together(jobs(count));
  CHECK(std::ssize(ns.reservations()) == count);
  CHECK(ns.await_replicas(count) == count);
  // In reverse, so that each job finishes on the other replica.
  auto completions = jobs(count, {.action = "completed"});
  std::ranges::reverse(completions);
  deliver_together(completions);
  CHECK(ns.reservations().empty());
  CHECK(ns.await_replicas(0) == 0);
}

TEST_CASE_METHOD(Scenario, "what was answered 200 survives a crash", "[e2e]") {
  ns.add_pool({});
  start();
  play("D2");
  deliver({});
  service().child().signal(SIGKILL);
  service().child().wait();
  start();
  CHECK(ns.await_replicas(1) == 1);
  CHECK(play("Q1 Q2 D1") == Counts{1, 1, 0});
}

TEST_CASE_METHOD(Scenario, "a GitOps sync is undone at once, and the user's fields stay", "[e2e]") {
  ns.add_pool({.annotations = R"("team":"build")"});
  ns.patch(summerwind::deployment_resource, "ci",
           R"({"spec":{"template":{"spec":{"image":"mine:1"}}}})");
  ns.patch(hra::hra_resource, "ci", R"({"spec":{"capacityReservations":
      [{"name":"warm-up","replicas":2,"expirationTime":"9999-01-01T00:00:00Z"}]}})");
  start();
  play("Q1 D2");
  REQUIRE(ns.await_replicas(3) == 3);
  ns.patch(summerwind::deployment_resource, "ci", R"({"spec":{"replicas":0}})");
  CHECK(ns.await_replicas(3) == 3);
  CHECK_THAT(ns.get(summerwind::deployment_resource, "ci"), has(R"("image":"mine:1")"));
  CHECK_THAT(ns.get(hra::hra_resource, "ci"),
             has(R"("team":"build")") && has(R"("duration":"10m")") &&
                 has(R"({"expirationTime":"9999-01-01T00:00:00Z","name":"warm-up","replicas":2})"));
}

TEST_CASE_METHOD(Scenario, "a lost completion costs a runner only until the expiry", "[e2e]") {
  ns.add_pool({.duration = "3s", .ephemeral = false});
  start();
  deliver({});
  CHECK(ns.await_replicas(1) == 1);
  CHECK(ns.await_replicas(0) == 0);
  CHECK(loop.eventually([&] { return ns.reservations().empty(); }));
  CHECK_FALSE(ns.target().effective_time);
}

TEST_CASE_METHOD(Scenario, "the scale-down delay outlasts a restart, but not a lowered maximum",
                 "[e2e]") {
  ns.add_pool({.delay = std::nullopt});
  start();
  play("Q1 Q2 Q3");
  REQUIRE(ns.await_replicas(3) == 3);
  play("D1 D2 D3");
  CHECK(service().stop() == 0);
  start();
  ns.patch(hra::hra_resource, "ci", R"({"spec":{"maxReplicas":2}})");
  CHECK(ns.await_replicas(2) == 2);
  CHECK(service().stop() == 0);
  start({.flags = {"--default-scale-down-delay=0"}});
  CHECK(ns.await_replicas(0) == 0);
}

TEST_CASE_METHOD(Scenario, "each controller runs without the other", "[e2e]") {
  ns.add_pool({});
  start({.flags = {"--controllers=webhook"}});
  play("Q1");
  CHECK(service().stop() == 0);
  CHECK_FALSE(ns.target().replicas);
  CHECK_FALSE(ns.hra().status.desired_replicas);

  start({.flags = {"--controllers=autoscaler"}});
  CHECK(ns.await_replicas(1) == 1);
  CHECK(service().deliver({.id = 2}).status == 503);
}

}  // namespace
}  // namespace autoscaler::test
