#include "scaling/rules/schedule.h"
#include "tests/e2e/scenario.h"

namespace autoscaler::test {
namespace {

TEST_CASE_METHOD(Scenario, "a window takes effect at its edges, whatever else is wrong", "[e2e]") {
  ns.add_pool({.min = 1, .annotations = R"("runner-autoscaler.dev/time-zone":"Mars/Olympus")"});
  start();
  const Timestamp begins = loop.timestamp() + 3s;
  const Timestamp ends = begins + 2s;
  ns.patch_hra_spec("ci", fmt::format(R"("scheduledOverrides":[
      {{"startTime":"2020-01-01T00:00:00Z","endTime":"2020-01-03T00:00:00Z","minReplicas":9,"recurrenceRule":{{"frequency":"Daily"}}}},
      {{"startTime":"{}","endTime":"{}","minReplicas":4}}])",
                                      format_timestamp(begins), format_timestamp(ends)));
  CHECK(
      loop.eventually([&] { return ns.hra().status.schedule_summary.starts_with("min=4 time="); }));
  CHECK(ns.await_replicas(4) == 4);
  CHECK(loop.timestamp() >= begins);
  CHECK(ns.await_replicas(1) == 1);
  CHECK(loop.timestamp() >= ends);
  CHECK(loop.eventually([&] { return ns.hra().status.schedule_summary.empty(); }));
  CHECK_THAT(service().child().output(),
             has("scheduledOverrides[0] is skipped") && has("Mars/Olympus"));
}

TEST_CASE_METHOD(Scenario, "the schedules example follows Berlin's clock", "[e2e]") {
  ns.apply_example("schedules");
  const hra::Hra hra = ns.hra("office");
  const TimeZone berlin = must(TimeZone::load("Europe/Berlin"));
  const auto minimum_at = [&](std::string_view time) {
    return hra.schedule_at(berlin, parse_timestamp(time).value()).minimum;
  };
  CHECK(minimum_at("2030-07-01T08:00:00+02:00") == 5);
  CHECK_FALSE(minimum_at("2030-07-01T18:00:00+02:00"));
  CHECK(minimum_at("2030-07-06T12:00:00+02:00") == 0);

  start();
  CHECK(loop.eventually([&] {
    const auto state = hra.schedule_at(berlin, loop.timestamp());
    return ns.target("office").replicas == state.minimum.value_or(1) &&
           ns.hra("office").status.schedule_summary == state.summary;
  }));
  CHECK_THAT(service().child().output(), !has("needs attention"));
}

TEST_CASE_METHOD(Scenario, "the annotation's zone beats the service's TZ", "[e2e]") {
  ns.add_pool({.annotations = R"("runner-autoscaler.dev/time-zone":"Asia/Pyongyang")"});
  ns.add_pool({.name = "local"});
  // Since then, Pyongyang's clocks have gone forward by half an hour, and Istanbul's by a whole
  // one.
  for (const std::string pool : {"ci", "local"}) {
    ns.patch_hra_spec(pool, R"("scheduledOverrides":[{"startTime":"2016-01-01T12:00:00Z",
        "endTime":"2016-01-01T12:00:01Z","minReplicas":0,"recurrenceRule":{"frequency":"Daily"}}])");
  }
  start({.environment = {{"TZ", "Europe/Istanbul"}}});
  CHECK(loop.eventually([&] {
    return ns.hra().status.schedule_summary.ends_with("11:30:00 +0000 UTC") &&
           ns.hra("local").status.schedule_summary.ends_with("11:00:00 +0000 UTC");
  }));
}

}  // namespace
}  // namespace autoscaler::test
