#include "scaling/rules/shortfall.h"
#include "scaling/rules/tuning.h"
#include "scaling/spares/experience_format.h"
#include "tests/support/catch.h"

namespace autoscaler::test {
namespace {

using namespace scaling;

const Timestamp monday = *parse_timestamp("2026-01-05T00:00:00Z");

// A job every 30 s, from 9 to 17 on the working days of two weeks.
Experience office() {
  Experience experience(monday);
  for (int day = 0; day < 14; ++day) {
    for (auto time = 9h + 0s; day % 7 < 5 && time < 17h; time += 30s) {
      experience.note_arrival(monday + day * 24h + time);
    }
  }
  return experience;
}

int spares_at(Experience experience, Timestamp time) {
  experience.pass_time(time);
  return experience.spares_for(0.9);
}

TEST_CASE("the same few jobs bring spares as work begins, and none stay at night or on a holiday") {
  const Experience experience = office();
  const Timestamp next = monday + 14 * 24h;
  const auto after_jobs_at = [&](Timestamp time) {
    Experience later = experience;
    for (int job = 0; job < 20; ++job) {
      later.note_arrival(time + job * 30s);
    }
    return later;
  };
  CHECK(after_jobs_at(next + 9h).spares_for(0.9) > 0);
  CHECK(after_jobs_at(next + 3h).spares_for(0.9) == 0);
  CHECK(spares_at(experience, next + 3h) == 0);
  CHECK(spares_at(after_jobs_at(next + 9h), next + 10h) == 0);
  CHECK(spares_at(experience, next + 1000 * 24h) == 0);
}

TEST_CASE("a new pool keeps no spare before its first job, and few after it") {
  Experience experience(monday);
  CHECK(spares_at(experience, monday + 1h) == 0);
  experience.note_arrival(monday);
  CHECK(experience.spares_for(0.9) > 0);
  CHECK(experience.spares_for(0.9) <= 3);
  CHECK(spares_at(experience, monday + 12h) == 0);
}

TEST_CASE("the start time is a minute until it has been measured") {
  Experience experience(monday);
  CHECK(experience.start_time() == 1min);
  experience.note_runner_start(20s);
  experience.note_runner_start(120s);
  CHECK(experience.start_time() == 30s);
  CHECK_FALSE(experience.share_reached());
  experience.note_job_start(10s);
  experience.note_job_start(11s);
  CHECK(std::abs(experience.share_reached().value_or(0) - 0.5) < 0.001);
}

TEST_CASE("what a pool has learnt is small, and gives the same spares once it is read back") {
  Experience experience = office();
  experience.note_runner_start(90s);
  experience.note_arrival(monday + 14 * 24h + 10h);
  const std::string text = encode_experience(experience.state());
  CHECK(text.size() < 1'500);
  const Experience read(decode_experience(text).state.value());
  CHECK(encode_experience(read.state()) == text);
  CHECK(read.spares_for(0.9) == experience.spares_for(0.9));
  CHECK(read.start_time() == 90s);
  CHECK_FALSE(decode_experience(text.substr(1)).state);
  CHECK(decode_experience(R"({"v":2})").is_newer);
}

TEST_CASE("version 1 of the experience keeps its meaning") {
  const auto list = [](std::size_t count) {
    return "[250," + join(std::vector<std::string>(count - 1, "null"), ",") + ']';
  };
  const auto state =
      decode_experience(
          fmt::format(
              R"({{"v":1,"since":"2026-01-05T00:00:00Z","at":"2026-01-06T00:00:00Z","week":{},"worths":{},"thisHour":100,"recentJobs":200,
      "recentUsual":300,"usualInQuiet":400,"jobs":500,"aheadInBurst":600,"started":800,"startedAtOnce":700,"startMillis":9000}})",
              list(168), list(64)))
          .state.value();
  CHECK(std::vector{state.week[0].value_or(0), state.worths[0], state.this_hour, state.recent_jobs,
                    state.recent_usual, state.usual_in_quiet, state.jobs, state.ahead_in_burst,
                    state.started_at_once,
                    state.started} == std::vector<double>{2.5, 2.5, 1, 2, 3, 4, 5, 6, 7, 8});
  CHECK((state.start_time == 9s && state.at == monday + 24h && !state.week[1]));
}

TEST_CASE("a pool's tuning is read as people type it, and a bad value is named and ignored") {
  std::vector<std::string> problems;
  CHECK(
      read_tuning({{"start-at-once", " 99.5 %\r\n"}, {"max-spare", "0"}, {"fallback-after", "2M"}},
                  problems) == Tuning{0.995, 0, 2min});
  CHECK(read_tuning({{"fallback-after", "0"}}, problems).fallback_after == 0s);
  CHECK(problems.empty());
  const std::string share =
      GENERATE(as<std::string>(), "0.9", "90", "100%", "nan%", "%", "", "-5%");
  CHECK(read_tuning({{"start-at-once", share}, {"max-spare", "-1"}, {"fallback-after", "3"}},
                    problems) == Tuning());
  REQUIRE(problems.size() == 3);
  CHECK_THAT(problems.front(), has("runner-autoscaler.dev/start-at-once is ignored") && has("90%"));
}

TEST_CASE("a pool that always owes a runner is not overdue while runners keep coming") {
  Shortfall shortfall;
  shortfall.take(1, monday);
  shortfall.take(2, monday + 1min);
  CHECK(shortfall.due(3min) == monday + 3min);
  shortfall.take(1, monday + 2min);
  CHECK(shortfall.due(3min) == monday + 4min);
  CHECK_FALSE(shortfall.due(0s));
  shortfall.take(-1, monday + 3min);
  CHECK_FALSE(shortfall.due(3min));
}

}  // namespace
}  // namespace autoscaler::test
