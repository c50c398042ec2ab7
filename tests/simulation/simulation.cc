// Runs random traces through the World. RC_PARAMS sets the seed and the number of runs, as in
// RC_PARAMS='seed=7 max_success=10000'. A failure prints its seed and its shrunk trace.

#include <rapidcheck.h>

#include "tests/simulation/world.h"

namespace autoscaler::test {
namespace {

using Numbers = std::tuple<int, int, int, int>;

rc::Gen<int> any_below(int limit) {
  return rc::gen::resize(rc::kNominalSize, rc::gen::inRange(0, limit));
}

std::vector<std::string> run(const Setup& setup, const std::vector<Numbers>& steps) {
  World world(setup);
  for (const auto& [kind, subject, variant, pause] : steps) {
    world.take({static_cast<std::uint8_t>(kind), static_cast<std::uint8_t>(subject),
                static_cast<std::uint8_t>(variant), static_cast<std::uint8_t>(pause)});
  }
  world.settle();
  if (world.violated()) {
    RC_FAIL(fmt::format(
        "{} replicas, recovery {}, pods {}, overflow {}, election {}, cap {}, team {}:\n{}",
        setup.replicas, setup.recovery ? "on" : "off",
        setup.pods_forbidden ? "forbidden" : "readable", setup.overflow, setup.elects,
        setup.cap ? std::to_string(*setup.cap) : "none", setup.team_cap.value_or(-1),
        join(world.trace(), "\n")));
  }
  return world.trace();
}

void no_job_is_lost_or_counted_twice() {
  const int sharing = *any_below(5);
  const Setup setup{.seed = static_cast<std::uint32_t>(*rc::gen::noShrink(any_below(1'000'000))),
                    .replicas = 1 + *any_below(3),
                    .recovery = *any_below(2) == 1,
                    .pods_forbidden = *any_below(4) == 3,
                    .overflow = *any_below(2) == 1,
                    .elects = sharing > 1,
                    .cap = sharing > 2 ? std::optional(1 + *any_below(5)) : std::nullopt,
                    .team_cap = sharing > 3 ? std::optional(1 + *any_below(3)) : std::nullopt};
  const auto steps = *rc::gen::container<std::vector<Numbers>>(
      rc::gen::tuple(any_below(13), any_below(240), any_below(240), any_below(120)));
  const auto trace = run(setup, steps);
  // A seed is of use only if it gives the same run again.
  if (setup.seed % 20 == 0) {
    RC_ASSERT(run(setup, steps) == trace);
  }
}

}  // namespace
}  // namespace autoscaler::test

// NOLINTNEXTLINE(bugprone-exception-escape): RapidCheck catches what a property throws.
int main() {
  return rc::check("no job is lost or counted twice",
                   &autoscaler::test::no_job_is_lost_or_counted_twice)
             ? 0
             : 1;
}
