#include "bench/replay.h"

#include "tests/support/catch.h"
#include "tests/support/system.h"

namespace autoscaler::test {
namespace {

using namespace bench;

Trace every_tenth(const Trace& trace) {
  Trace thinned;
  for (std::size_t i = 0; i < trace.size(); ++i) {
    // Not in turn, which would make the gaps more even than real ones are.
    if (i * i * 2'654'435'761U / 1024 % 10 == 0) {
      thinned.push_back(trace[i]);
    }
  }
  return thinned;
}

void check_shares(const Trace& trace) {
  for (const auto& [share, start] : {std::pair{0.75, 60s}, {0.97, 60s}, {0.9, 15s}, {0.9, 180s}}) {
    CAPTURE(share, start.count());
    CHECK(std::abs(replay_rule(trace, share, start).share - share) <= 0.03);
  }
  CHECK(std::abs(replay_rule(every_tenth(trace), 0.9, 60s).share - 0.9) <= 0.03);
}

TEST_CASE("a replay counts the jobs that find a runner, and the minutes that runners idle") {
  const Trace trace{
      {learning_time + 10min, 3}, {learning_time + 10min + 59s, 1}, {learning_time + 20min, 1}};
  const Score score = replay_fixed(trace, 2, 60s);
  CHECK(score.share == 3.0 / 5);
  // Two for 10 minutes, then one from 11:00 and one from 11:59.
  CHECK(std::abs(score.idle_minutes - (20 + 9 + 8 + 1.0 / 60)) < 1e-9);
  CHECK(best_fixed(trace, 0.6, 60s).spares == 2);
  CHECK(best_fixed(trace, 0.9, 60s).spares == 3.5);
}

TEST_CASE("a trace reads the same however it was saved, and a bad line is named") {
  const Trace clean{{5s, 1}, {9s, 4}};
  CHECK(must(parse_trace("second,jobs\n5,1\n9,4\n")) == clean);
  CHECK(must(parse_trace("\xEF\xBB\xBF\"Second\", Jobs\r\n\r\n9, 4\r\n\"5\",1")) == clean);
  CHECK_THAT(parse_trace("second,jobs\r\n\r\n5;1\r\n").error().message, has("line 3"));
  CHECK_FALSE(parse_trace("5,1000000\n"));
}

TEST_CASE("the rule comes within 3 points of its share on generated traces") {
  check_shares(generate_trace(GENERATE(Team{.seed = 2}, Team{300, 0, {1, 1, 1, 3, 12}, 3})));
}

TEST_CASE("on the public traces, the rule reaches its share and idles less than a fixed number") {
  const auto [name, goal] =
      GENERATE(table<std::string, double>({{"office", 0.5}, {"worldwide", 0.9}}));
  const auto path = external_data("arrivals/" + name + ".csv");
  if (!path) {
    WARN("the trace is not here");
    return;
  }
  const Trace trace = must(parse_trace(file_content(*path)));
  const Score score = replay_rule(trace, 0.9, 60s);
  CHECK((score.share >= 0.88 && score.share <= 0.93));
  CHECK(score.idle_minutes <= goal * best_fixed(trace, score.share, 60s).idle_minutes);
  check_shares(trace);
}

}  // namespace
}  // namespace autoscaler::test
