// Runs the SetWorld. RC_PARAMS sets the seed and the number of random runs, as in
// RC_PARAMS='seed=7 max_success=10000'. A failure prints its seed and its shrunk trace.

#include "runners/scale_set/names.h"
#include "tests/simulation/scale_sets/world.h"
#include "tests/support/builders.h"
#include "tests/support/catch.h"
#include "tests/support/property.h"

namespace autoscaler::test {
namespace {

constexpr std::uint8_t killed_replica = 10;

void run_at_random(SetWorld::Budgets budgets) {
  check_property([budgets] {
    SetWorld world(
        *rc::gen::noShrink(rc::gen::resize(rc::kNominalSize, rc::gen::arbitrary<std::uint32_t>())),
        budgets);
    const auto any = rc::gen::resize(rc::kNominalSize, rc::gen::arbitrary<std::uint8_t>());
    using Numbers = std::tuple<std::uint8_t, std::uint8_t, std::uint8_t, std::uint8_t>;
    for (const Numbers& numbers :
         *rc::gen::container<std::vector<Numbers>>(rc::gen::tuple(any, any, any, any))) {
      world.take(std::make_from_tuple<Step>(numbers));
    }
    world.settle();
    if (world.violated()) {
      RC_FAIL(join(world.trace(), "\n"));
    }
  });
}

TEST_CASE("no set's job is killed or stranded, and nothing is left over") {
  run_at_random(SetWorld::Budgets::none);
}

TEST_CASE("nested budgets over several kinds of pool hold as each pod is made", "[budgets]") {
  run_at_random(SetWorld::Budgets::nested);
}

TEST_CASE("a new leader gives away no place whose runner a status does not show yet", "[budgets]") {
  SetWorld world(1, SetWorld::Budgets::nested);
  world.queue_job(0, 5min);
  while (world.actions.runner_of(1).empty()) {
    world.run_for(10ms);
    REQUIRE(world.clock.wall_now() < t0 + 1min);
  }
  world.take({killed_replica, 0, 0, 0});
  world.take({killed_replica, 1, 0, 0});
  world.settle();
  INFO(join(world.trace(), "\n"));
  CHECK_FALSE(world.violated());
}

// In parts, since a world keeps its whole history.
TEST_CASE("10,000 jobs all run through repeats, lost sessions and killed leaders", "[long]") {
  constexpr std::uint8_t session_trouble = 8;
  for (std::uint32_t seed = 0; seed < 20; ++seed) {
    SetWorld world(seed);
    for (std::uint8_t round = 0; round < 25; ++round) {
      for (std::size_t job = 0; job < 20; ++job) {
        world.queue_job(job % 5 == 0 ? 0 : 1, world.loop.jitter(4s));
      }
      world.run_for(world.loop.jitter(2s));
      world.take({round % 3 == 0 ? killed_replica : session_trouble, round, round, 200});
      world.run_for(5s);
    }
    world.settle();
    INFO(seed << ": " << world.trace().back());
    REQUIRE_FALSE(world.violated());
    CHECK(world.actions.finished.size() == 500);
  }
}

TEST_CASE("a queue that refuses every poll is tried less and less often") {
  SetWorld world(1);
  world.github.fault = [](const http::Request& request) {
    const bool polls = request.url.find("/queues/") != std::string::npos;
    return polls ? std::optional(FakeGitHub::error(403, "no")) : std::nullopt;
  };
  world.run_for(10min);
  CHECK(world.sets.sessions_opened < 60);
  CHECK_THAT(world.store.all(runners::scale_set::set_resource).at("open"), has("Pending"));
}

TEST_CASE("a set whose network was cut in mid-poll hears again within two minutes") {
  SetWorld world(1);
  world.github.latency = 24h;
  world.run_for(5s);
  world.github.latency = 0s;
  world.queue_job(0, 1s);
  world.run_for(2min);
  CHECK(world.actions.finished.size() == 1);
}

}  // namespace
}  // namespace autoscaler::test
