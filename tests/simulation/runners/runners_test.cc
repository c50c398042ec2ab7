// Runs the RunnerWorld. RC_PARAMS sets the seed and the number of random runs, as in
// RC_PARAMS='seed=7 max_success=10000'. A failure prints its seed and its shrunk trace.

#include "tests/simulation/runners/world.h"
#include "tests/support/property.h"

namespace autoscaler::test {
namespace {

rc::Gen<int> any_below(int limit) {
  return rc::gen::resize(rc::kNominalSize, rc::gen::inRange(0, limit));
}

TEST_CASE("no job is killed by us or stranded, and nothing is left over", "[random]") {
  check_property([] {
    RunnerWorld world({.seed = static_cast<std::uint32_t>(*rc::gen::noShrink(any_below(1'000'000))),
                       .replicas = static_cast<std::size_t>(pick(1, 2))});
    for (const auto& [kind, subject, variant, pause] :
         *rc::gen::container<std::vector<std::tuple<int, int, int, int>>>(
             rc::gen::tuple(any_below(RunnerWorld::kinds_of_step), any_below(240), any_below(224),
                            any_below(250)))) {
      world.take({static_cast<std::uint8_t>(kind), static_cast<std::uint8_t>(subject),
                  static_cast<std::uint8_t>(variant), static_cast<std::uint8_t>(pause)});
    }
    world.settle();
    if (world.violated()) {
      RC_FAIL(join(world.trace(), "\n"));
    }
  });
}

TEST_CASE("a rollout of 20 busy runners costs one list a period") {
  RunnerWorld world({});
  world.patch(summerwind::deployment_resource, "fixed", R"({"spec":{"replicas":20}})");
  for (int job = 0; job < 20; ++job) {
    world.queue_job("fixed");
  }
  world.run_for(2min);
  world.patch(summerwind::deployment_resource, "fixed",
              R"({"spec":{"template":{"spec":{"image":"new"}}}})");
  world.run_for(2min);
  REQUIRE(world.actions.registrations() == 20 + 20 + 3);
  world.github.calls = {};
  world.run_for(10min);
  CHECK(world.github.calls.all == 10);
}

TEST_CASE("230 runners leave within GitHub's 900 points a minute") {
  RunnerWorld world({});
  world.patch(summerwind::deployment_resource, "fixed", R"({"spec":{"replicas":230}})");
  world.run_for(2min);
  REQUIRE(world.actions.registrations() == 230 + 3);
  world.patch(summerwind::deployment_resource, "fixed", R"({"spec":{"replicas":0}})");
  const FakeGitHub::Calls& calls = world.github.calls;
  std::vector<int> points;  // So far, at each second.
  for (std::size_t second = 0; second < 120; ++second) {
    points.push_back(calls.all + 4 * calls.removals);
    CHECK(points.back() - points[second - std::min<std::size_t>(second, 60)] <= 900);
    world.run_for(1s);
  }
  CHECK(world.actions.registrations() == 3);
}

TEST_CASE("a job that GitHub goes on calling queued is dropped after 48 hours") {
  RunnerWorld world({.recovery_interval = 1min});
  const auto is_held = [&] {
    return world.store.all(hra::hra_resource).at("hooked").find("acme/app#1") != std::string::npos;
  };
  // Its pool makes runners that it never goes to.
  world.actions.on_event(world.github.jobs[1] = {.labels = {"hooked"}});
  world.run_for(47h);
  CHECK(is_held());
  world.run_for(2h);
  CHECK_FALSE(is_held());
  CHECK(std::ranges::count(world.engine().journal().recent(), "dropped",
                           &scaling::Journal::Entry::outcome) == 1);
  CHECK_FALSE(world.violated());
}

}  // namespace
}  // namespace autoscaler::test
