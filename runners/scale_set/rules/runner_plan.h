// The next thing to do to one runner's objects, and what its status should say.
#pragma once

#include "runners/lifecycle/rules/standing.h"
#include "runners/scale_set/views.h"

namespace autoscaler::runners::scale_set {

struct RunnerSnapshot {
  RunnerPtr runner;
  PodPtr pod;
  Standing standing;

  // It was ordered in this term, and has had no pod. A config serves once, so no other gets one.
  bool is_starting = false;
  bool is_dismissed = false;
  bool owner_is_deleted = false;  // Its set, or its revision.
  bool is_unregistered = false;   // It has nothing left at GitHub, or that is in other hands.
};

enum class Action : std::uint8_t {
  wait,
  start,
  retire,  // Deleting the EphemeralRunner only asks it to go, since finalizers hold it.
  hold,
  delete_pod,
  unregister,  // Only for one without a pod. The lifecycle sees to the rest.
  release,
  forget,
};

Action plan_runner(const RunnerSnapshot& snapshot, Timestamp now);

// `known` is what we have heard beside the objects. Its empty fields leave the status's as they
// are.
RunnerStatus status_for(const Runner& runner, const Pod* pod, const RunnerStatus& known);

void count_in(RunnerCounts& counts, const Runner& runner, const Pod* pod);

}  // namespace autoscaler::runners::scale_set
