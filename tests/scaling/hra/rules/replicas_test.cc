#include "scaling/hra/rules/replicas.h"

#include <limits>

#include "tests/support/builders.h"
#include "tests/support/catch.h"

namespace autoscaler::test {
namespace {

struct PlanFixture {
  // Plans, and keeps the status as the controller would.
  hra::ReplicaPlan plan(Timestamp now = t0) {
    auto result = hra::plan_replicas(hra, hra.status, target, 10min, now, influences);
    hra.status = result.status;
    return result;
  }

  hra::Hra hra = make_hra();
  scaling::Target target;
  hra::Influences influences;
};

TEST_CASE_METHOD(PlanFixture,
                 "replicas are the minimum plus live reservations, within the bounds") {
  hra.min_replicas = 1;
  hra.reservations = {
      {"a", 2, t0, t0 + 1min}, {"b", 1, t0, t0 + 2min}, {"expired", 5, t0, t0}, {"endless", 5}};
  CHECK(plan().replicas == 4);
  CHECK(plan().reason == "minimum 1 + 3 reserved");
  CHECK(plan().changes_at == t0 + 1min);
  CHECK(plan(t0 + 1min).replicas == 2);
  CHECK_FALSE(plan(t0 + 2min).changes_at);

  const int huge = std::numeric_limits<int>::max();
  hra.reservations.assign(2, {"", huge, t0, t0 + 1h});
  CHECK(plan().replicas == 10);
  hra.reservations.assign(2, {"", -huge, t0, t0 + 1h});
  CHECK(plan().replicas == 1);
  hra.min_replicas = 20;
  CHECK(plan().replicas == 10);
}

TEST_CASE_METHOD(PlanFixture, "a scale-up holds for the delay, but not above a lowered maximum") {
  hra.scale_down_delay = GENERATE(std::optional<std::chrono::seconds>(), std::optional(90s));
  const Timestamp end = t0 + hra.scale_down_delay.value_or(10min);
  hra.reservations = {{"a", 5, t0, t0 + 1s}};
  CHECK(plan().status == hra::HraStatus{5, t0});
  CHECK(plan(t0 + 1s).replicas == 5);
  CHECK(plan(t0 + 1s).changes_at == end);
  hra.max_replicas = 3;
  CHECK(plan(end - 1s).replicas == 3);
  CHECK(plan(end).status == hra::HraStatus{0, t0});
}

TEST_CASE_METHOD(PlanFixture,
                 "only a fall can wait, and only if that makes no runner and defies no order") {
  hra.reservations = {{"acme/app#1", 1, t0, t0 + 1h}};
  target.replicas = 5;
  target.effective_time = t0;
  REQUIRE(hra::can_wait(plan(), hra, target));

  SECTION("a rise") {
    target.replicas = GENERATE(std::optional<int>(), std::optional(0));
  }
  SECTION("effectiveTime must advance") {
    target.effective_time = t0 - 1s;
  }
  SECTION("the maximum was lowered") {
    hra.max_replicas = 4;
  }
  SECTION("the pool is cordoned, or falls back") {
    hra.annotations[GENERATE("cordon", "stalled")] = "true";
  }
  SECTION("it has no trigger") {
    hra.job_trigger.reset();
  }
  SECTION("it has a metric") {
    hra.metrics.emplace_back();
  }
  CHECK_FALSE(hra::can_wait(plan(), hra, target));
}

TEST_CASE_METHOD(PlanFixture, "starting at the minimum is not a scale-up") {
  hra.min_replicas = 3;
  CHECK(plan().status == hra::HraStatus{3, std::nullopt});
}

TEST_CASE_METHOD(PlanFixture,
                 "effectiveTime is the latest of all, for ephemeral pools, and never goes back") {
  hra.reservations = {{"a", 1, t0 - 2s, t0 + 1h}, {"expired", 1, t0 - 1s, t0}};
  CHECK(plan().effective_time == t0 - 1s);
  target.effective_time = t0;
  CHECK_FALSE(plan().effective_time);
  target = {.ephemeral = false};
  CHECK_FALSE(plan().effective_time);
}

TEST_CASE_METHOD(PlanFixture, "a schedule replaces the minimum, up to the maximum") {
  hra.min_replicas = 2;
  hra.reservations = {{"a", 1, t0, t0 + 9h}};
  hra.schedules = {{t0 + 1h, t0 + 2h, 0}, {t0 + 2h, t0 + 3h, 50}};
  CHECK(plan().changes_at == t0 + 1h);
  CHECK(plan().status.schedule_summary == "min=0 time=2030-01-01 01:00:00 +0000 UTC");
  CHECK(plan(t0 + 1h).reason == "scheduled minimum 0 + 1 reserved");
  CHECK(plan(t0 + 2h).replicas == 10);
  CHECK(plan(t0 + 3h).replicas == 3);
  CHECK(hra.status.schedule_summary.empty());
}

TEST_CASE_METHOD(PlanFixture, "webhooks and a pull metric give the larger demand, not their sum") {
  struct Row {
    bool webhooks;
    int pull;
    int reserved;
    int replicas;
  };
  hra.min_replicas = 2;
  for (const Row& row : {Row{true, 6, 3, 6},
                         {true, 4, 3, 5},
                         {true, 0, 3, 5},
                         {true, 99, 0, 10},
                         {false, 6, 3, 9},
                         {false, 1, 0, 2},
                         {false, 1, 3, 4},
                         {false, 0, 3, 5}}) {
    CAPTURE(row.webhooks, row.pull, row.reserved);
    hra.job_trigger = row.webhooks ? std::optional(hra::Hra::JobTrigger()) : std::nullopt;
    hra.reservations = {{"a", row.reserved, t0, t0 + 1h}};
    influences.pull.replicas = row.pull;
    CHECK(plan().replicas == row.replicas);

    // A new leader, which has yet to poll, keeps that count.
    target.replicas = row.replicas;
    influences.pull.replicas = hra::implied_pull_demand(hra, target, {}, t0);
    CHECK(plan().replicas >= row.replicas);
    CHECK(influences.pull.replicas <= row.pull);
  }
}

TEST_CASE_METHOD(PlanFixture, "a budget overrides the minimum and the scale-down delay") {
  hra.min_replicas = 4;
  hra.scale_down_delay = 1h;
  hra.status = {8, t0 - 1s};
  influences.ceiling = {k8s::ObjectName("shared"), 2};
  const auto cut = plan();
  CHECK(cut.status == hra::HraStatus{2, t0 - 1s});
  CHECK(cut.demand == 4);
  CHECK_THAT(cut.reason, has("cut to 2 by the budget shared"));
  CHECK(plan(t0 + 1s).status.last_scale_out == t0 - 1s);
  influences.ceiling->replicas = 9;
  CHECK(plan().replicas == 4);
}

TEST_CASE_METHOD(PlanFixture, "a scale-up that is dated in the future holds for one delay") {
  hra.scale_down_delay = 10min;
  hra.status = {5, t0 + 24h};
  CHECK(plan().replicas == 5);
  CHECK(hra.status.last_scale_out == t0);
  CHECK(plan(t0 + 10min).replicas == 0);
}

}  // namespace
}  // namespace autoscaler::test
