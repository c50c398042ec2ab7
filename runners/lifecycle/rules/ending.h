#pragma once

#include "runners/lifecycle/rules/life.h"

// What a runner's end says of its job and its pool. ARC's images exit with 0 after any failure, so
// this goes by what happened at GitHub.
namespace autoscaler::runners {

enum class Ending : std::uint8_t {
  undecided,    // It takes another list.
  expected,     // It was told to go, or it finished a job that we were told of.
  used,         // It presumably finished a job that nobody told us of.
  interrupted,  // Kubernetes stopped it in mid-job.
  crashed,      // It stopped in mid-job, which is no reason to think that the next will.
  // The rest are failures.
  failed,     // A container failed.
  unseen,     // It exited with 0, and never registered.
  abandoned,  // It exited with 0 and no job, and left its registration behind.
};

inline bool is_failure(Ending ending) {
  return ending >= Ending::failed;
}

// How things stood when a runner was first seen to have stopped.
struct LastMoment {
  bool was_told_to_go = false;
  bool was_working = false;
  std::optional<Timestamp> last_missed;  // The last list that lacked it.
};

// Whether a job is on it as far as anyone has said, without the benefit of the doubt.
bool is_working(const Life& life);

Ending ending_of(const Life& life, const LastMoment& last, const LifeSettings& settings);

// What ending_of() will say if GitHub has nothing to add.
Ending likely_ending_of(const Life& life, const LastMoment& last);

// The pause before new pods, after so many generations of them have failed in a row.
Duration pause_after(int failed_generations);

}  // namespace autoscaler::runners
