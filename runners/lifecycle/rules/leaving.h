#pragma once

#include "runners/lifecycle/rules/life.h"

// How a runner leaves without a job being killed, or a registration being left behind.
namespace autoscaler::runners {

struct Departure {
  enum class Step : std::uint8_t {
    wait,
    list,       // Read GitHub's list soon, rather than at the next sync period.
    remove,     // Ask GitHub to remove `id`.
    hand_over,  // Its pod cannot wait for GitHub, so its pool must remember the registration.
    done,       // Nothing more needs the pod.
  };

  Step step = Step::wait;
  bool may_delete = false;  // Deleting its pod kills no job.
  std::optional<github::RunnerId> id;
  std::optional<Timestamp> changes_at;  // When time alone could give another answer.
};

// It has been told to go, or has stopped.
Departure departure_of(const Life& life, const LifeSettings& settings, Timestamp now);

}  // namespace autoscaler::runners
