#include "bench/figures.h"

#include "tests/support/catch.h"

namespace autoscaler::test {
namespace {

TEST_CASE("the benchmark's check fails on each missed goal, and on nothing else") {
  bench::Figures figures{{.work = "Fast", .goal = "at most 2", .reached = true},
                         {.work = "Unjudged", .goal = "as when idle"}};
  CHECK(bench::check_goals(figures));

  figures.insert(figures.begin(), {.work = "Slow", .goal = "at most 1.25", .reached = false});
  figures.push_back({.work = "Large", .goal = "20 MB", .reached = false});
  CHECK(error_of(bench::check_goals(figures)) ==
        "Missed: Slow (goal: at most 1.25)\nMissed: Large (goal: 20 MB)\n");
}

}  // namespace
}  // namespace autoscaler::test
