#include "runners/lifecycle/rules/readings.h"

namespace autoscaler::runners {
namespace {

Listed state_in(const Sighting& sighting, std::optional<github::RunnerId> id) {
  const auto& runner = sighting.runner;
  if (!runner) {
    return sighting.outcome == Sighting::Outcome::listed ? Listed::absent : Listed::no_such_scope;
  }
  if (runner->busy) {
    return Listed::busy;
  }
  // One with another id is someone else's. Only a sign of a job is believed of it.
  if (id && id != runner->id) {
    return Listed::absent;
  }
  return runner->offline ? Listed::offline : Listed::idle;
}

}  // namespace

Readings after(Readings readings, const Sighting& sighting, std::optional<github::RunnerId> id) {
  if (sighting.began < readings.not_before) {
    return readings;
  }
  readings.not_before = sighting.began + MonoTime::duration(1);
  readings.failed = sighting.outcome == Sighting::Outcome::failed;
  if (readings.failed) {
    return readings;
  }
  if (const Listed state = state_in(sighting, id); state != readings.state) {
    readings.state = state;
    readings.first = sighting.began;
  }
  readings.latest = sighting.began;
  readings.at = sighting.at;
  readings.answered = sighting.answered;
  readings.id = readings.is_registered() && sighting.runner ? std::optional(sighting.runner->id)
                                                            : std::nullopt;
  return readings;
}

}  // namespace autoscaler::runners
