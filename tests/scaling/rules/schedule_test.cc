#include "scaling/rules/schedule.h"

#include "tests/support/builders.h"
#include "tests/support/property.h"

namespace autoscaler::test {
namespace {

Timestamp at(const std::string& text) {
  return parse_timestamp(text.size() == 16 ? text + ":00Z" : text).value();
}

scaling::ScheduledOverride window(const std::string& start, const std::string& end,
                                  const std::string& frequency = "",
                                  std::optional<int> minimum = 5) {
  return {at(start), at(end), minimum, frequency};
}

struct ScheduleFixture {
  ScheduleFixture() { hra.min_replicas = 1; }

  scaling::ScheduleState state(const std::string& time) const {
    return hra.schedule_at(zone, at(time));
  }

  // The next `count` times at which the minimum changes, found as the controller finds them.
  std::vector<std::string> edges(const std::string& from, std::size_t count) const {
    std::vector<std::string> found;
    auto last = state(from);
    while (found.size() < count && last.changes_at) {
      const Timestamp now = *last.changes_at;
      REQUIRE(hra.schedule_at(zone, now - 1s).minimum == last.minimum);
      const auto next = hra.schedule_at(zone, now);
      if (std::exchange(last, next).minimum != next.minimum) {
        found.push_back(format_timestamp(now).substr(0, 16));
      }
    }
    return found;
  }

  hra::Hra hra = make_hra();
  TimeZone zone;
};

using Times = std::vector<std::string>;

TEST_CASE_METHOD(ScheduleFixture, "a window includes its start and excludes its end") {
  hra.schedules = {window("2030-03-01T08:00", "2030-03-01T18:00")};
  CHECK_FALSE(state("2030-03-01T07:59:59Z").minimum);
  CHECK(state("2030-03-01T08:00").minimum == 5);
  CHECK(state("2030-03-01T17:59:59Z").minimum == 5);
  CHECK_FALSE(state("2030-03-01T18:00").minimum);
  CHECK_FALSE(state("2030-03-01T18:00").changes_at);
}

TEST_CASE_METHOD(ScheduleFixture, "recurrences follow the calendar") {
  struct Row {
    scaling::ScheduledOverride entry;
    std::string from;
    Times edges;
  };
  const std::vector<Row> rows{
      {window("2020-01-01T22:00", "2020-01-02T06:00", "Daily"),
       "2030-06-01T00:00",
       {"2030-06-01T06:00", "2030-06-01T22:00", "2030-06-02T06:00"}},
      {window("2030-01-05T00:00", "2030-01-07T00:00", "Weekly"),
       "2029-01-01T00:00",
       {"2030-01-05T00:00", "2030-01-07T00:00", "2030-01-12T00:00"}},
      // Months that lack the day are skipped.
      {window("2030-01-31T00:00", "2030-01-31T01:00", "Monthly"),
       "2030-02-01T00:00",
       {"2030-03-31T00:00", "2030-03-31T01:00", "2030-05-31T00:00"}},
      // Without a zone the offset is lost, and this falls on the 28th.
      {window("2025-03-01T00:00:00+09:00", "2025-03-01T01:00:00+09:00", "Monthly"),
       "2025-03-05T00:00",
       {"2025-03-28T15:00"}},
      // It overlaps itself in February, where ARC stops scaling.
      {window("2030-01-01T00:00", "2030-01-31T00:00", "Monthly"),
       "2030-01-31T12:00",
       {"2030-02-01T00:00", "2030-03-31T00:00", "2030-04-01T00:00"}},
      {window("2029-12-31T00:00", "2030-01-31T00:00", "Monthly"),
       "2030-03-01T00:00",
       {"2030-03-03T00:00", "2030-03-31T00:00"}},
      {window("2096-02-29T00:00", "2096-03-01T00:00", "Yearly"),
       "2096-03-01T00:00",
       {"2104-02-29T00:00", "2104-03-01T00:00"}},
  };
  for (const Row& row : rows) {
    hra.schedules = {row.entry};
    CHECK(edges(row.from, row.edges.size()) == row.edges);
  }
}

TEST_CASE_METHOD(ScheduleFixture, "untilTime limits the starts of a recurrence, and nothing else") {
  hra.schedules = {window("2030-01-01T08:00", "2030-01-01T18:00", "Daily")};
  hra.schedules[0].until = at("2030-01-02T08:00");
  CHECK(edges("2030-01-01T20:00", 9) == Times{"2030-01-02T08:00", "2030-01-02T18:00"});
  hra.schedules[0].until = at("2030-01-01T07:59");
  CHECK(edges("2030-01-01T00:00", 9).empty());
  hra.schedules[0].frequency = "";
  CHECK(edges("2030-01-01T00:00", 9).size() == 2);
}

TEST_CASE_METHOD(ScheduleFixture, "the first active entry wins, even without a minimum") {
  hra.schedules = {window("2030-01-01T10:00", "2030-01-01T11:00", "", std::nullopt),
                   window("2030-01-01T09:00", "2030-01-01T12:00", "", 0),
                   window("2030-01-01T08:00", "2030-01-01T13:00", "", 7)};
  CHECK(state("2030-01-01T08:30").minimum == 7);
  CHECK(state("2030-01-01T09:30").minimum == 0);
  CHECK_FALSE(state("2030-01-01T10:30").minimum);
  CHECK(edges("2030-01-01T00:00", 9).size() == 6);
}

TEST_CASE_METHOD(ScheduleFixture, "the summary gives the next minimum, as ARC's does") {
  hra.schedules = {window("2030-01-05T00:00", "2030-01-07T00:00", "Weekly", 0)};
  CHECK(state("2030-01-02T00:00").summary == "min=0 time=2030-01-05 00:00:00 +0000 UTC");
  CHECK(state("2030-01-06T00:00").summary == "min=1 time=2030-01-07 00:00:00 +0000 UTC");
  CHECK(state("2029-12-29T00:00").summary == "min=0 time=2030-01-05 00:00:00 +0000 UTC");
  CHECK(state("2029-12-28T23:59").summary.empty());
  CHECK(state("2029-12-28T23:59").changes_at == at("2029-12-29T00:00"));

  hra.schedules.push_back(window("2030-01-06T12:00", "2030-01-06T13:00", "", 9));
  CHECK(state("2020-01-01T00:00").summary == "min=9 time=2030-01-06 12:00:00 +0000 UTC");
  CHECK(state("2030-01-06T00:00").summary == "min=9 time=2030-01-06 12:00:00 +0000 UTC");
  hra.schedules[1].min_replicas.reset();
  CHECK(state("2030-01-06T00:00").summary.empty());
  hra.schedules[1] = window("2030-01-07T00:00", "2030-01-08T00:00");
  CHECK(state("2030-01-06T00:00").summary.empty());
}

TEST_CASE_METHOD(ScheduleFixture, "a bad entry is reported and skipped, and the rest apply") {
  hra.schedules = {window("2030-01-01T00:00", "2030-01-02T00:01", "Daily", 9),
                   window("2030-01-02T00:00", "2030-01-01T00:00", "", 9),
                   window("2030-01-01T00:00", "2030-01-02T00:00", "Hourly", 9),
                   {.min_replicas = 9},
                   window("2030-01-01T00:00", "2030-01-02T00:00", "Daily")};
  CHECK(state("2030-01-01T12:00").minimum == 5);
  const auto problems = scaling::schedule_problems(hra.schedules, zone);
  REQUIRE(problems.size() == 4);
  CHECK_THAT(problems[0], has("scheduledOverrides[0]") && has("longer than its Daily period"));
  CHECK_THAT(problems[1], has("not after its startTime"));
  CHECK_THAT(problems[2], has("Daily, Weekly, Monthly or Yearly"));
}

TEST_CASE_METHOD(ScheduleFixture, "recurrences follow their zone's clock through daylight saving") {
  zone = must(TimeZone::load("Europe/Berlin"));
  hra.schedules = {window("2025-01-06T08:00:00+01:00", "2025-01-06T18:00:00+01:00", "Daily")};
  CHECK(edges("2025-03-29T00:00", 4) ==
        Times{"2025-03-29T07:00", "2025-03-29T17:00", "2025-03-30T06:00", "2025-03-30T16:00"});
  // Far past the last change that the zone's file lists.
  CHECK(edges("2080-07-01T00:00", 1) == Times{"2080-07-01T06:00"});

  // The weekend of the change is an hour longer.
  hra.schedules = {window("2025-01-04T00:00:00+01:00", "2025-01-06T00:00:00+01:00", "Weekly")};
  CHECK(edges("2025-10-22T00:00", 2) == Times{"2025-10-24T22:00", "2025-10-26T23:00"});

  // 02:30 does not come in March, and comes twice in October.
  hra.schedules = {window("2025-01-01T02:30:00+01:00", "2025-01-01T04:00:00+01:00", "Daily")};
  CHECK(edges("2025-03-29T12:00", 2) == Times{"2025-03-30T01:00", "2025-03-30T02:00"});
  CHECK(edges("2025-10-25T12:00", 2) == Times{"2025-10-26T00:30", "2025-10-26T03:00"});

  zone = must(TimeZone::load("Asia/Tokyo"));
  hra.schedules = {window("2025-03-01T00:00:00+09:00", "2025-03-01T01:00:00+09:00", "Monthly")};
  CHECK(edges("2025-03-05T00:00", 1) == Times{"2025-03-31T15:00"});
}

TEST_CASE("a zone is a name, and never a path") {
  for (const char* name : {"", "Mars/Olympus", "Europe", "CEST+2", "/usr/share/zoneinfo/UTC",
                           "../zoneinfo/UTC", "file:UTC"}) {
    CHECK_THAT(error_of(TimeZone::load(name)), has("IANA name"));
  }
}

TEST_CASE_METHOD(ScheduleFixture, "the first and last years that can be written do no harm") {
  zone = must(TimeZone::load("America/New_York"));
  for (const std::string frequency : {"Daily", "Weekly", "Monthly", "Yearly"}) {
    hra.schedules = {window("9999-12-31T00:00", "9999-12-31T23:59", frequency),
                     window("0000-01-01T12:00", "0000-01-01T13:00", frequency)};
    CHECK(state("2030-06-15T00:00").changes_at > at("2030-06-15T00:00"));
  }
}

TEST_CASE("for any schedule, the minimum changes only when a timer is set for it") {
  check_property([] {
    const std::array zones{"UTC", "Europe/Berlin", "Australia/Lord_Howe", "America/Santiago"};
    const std::array frequencies{"", "Daily", "Weekly", "Monthly", "Yearly"};
    const TimeZone zone = *TimeZone::load(*rc::gen::elementOf(zones));
    const auto any_time = [] { return t0 + pick(0, 3 * 365 * 48) * 30min; };
    hra::Hra hra = make_hra();
    for (int i = pick(1, 4); i > 0; --i) {
      const Timestamp start = any_time();
      hra.schedules.push_back({start, start + pick(0, 1 << pick(1, 12)) * 30min, i,
                               *rc::gen::elementOf(frequencies),
                               pick(0, 3) == 0 ? std::optional(any_time()) : std::nullopt});
    }
    const Timestamp now = any_time();
    const auto state = hra.schedule_at(zone, now);
    const Timestamp until = state.changes_at.value_or(now + 20'000h);
    RC_ASSERT(until > now);
    for (const Timestamp time : {now + (until - now) * pick(0, 99) / 100, until - 1s}) {
      RC_ASSERT(hra.schedule_at(zone, time).minimum == state.minimum);
    }
  });
}

TEST_CASE("any daily window is active exactly when its zone's clock is inside it") {
  check_property([] {
    const TimeZone zone = *TimeZone::load("America/New_York");
    // After 03:00, which the clock shows once on every day.
    const auto from = 3h + pick(0, 600) * 1min;
    const auto to = from + pick(1, 600) * 1min;
    const Timestamp midnight = t0 + 5h;
    hra::Hra hra = make_hra();
    hra.schedules = {{midnight + from, midnight + to, 5, "Daily"}};
    const Timestamp now = midnight + pick(0, 20 * 365 * 24 * 60) * 1min;
    const auto on_clock = zone.to_local(now).time_since_epoch() % 24h;
    RC_ASSERT(hra.schedule_at(zone, now).minimum.has_value() ==
              (from <= on_clock && on_clock < to));
  });
}

}  // namespace
}  // namespace autoscaler::test
