#pragma once

#include <cstdint>
#include <string_view>

namespace autoscaler::scaling {

enum class JobState : std::uint8_t {
  placed,   // It has one of the pool's places, and waits for a runner.
  backlog,  // It waits for a place.
  running,
};

// The word for a state in metrics and reports.
inline std::string_view name_of(JobState state) {
  if (state == JobState::placed) {
    return "waiting";
  }
  return state == JobState::running ? "running" : "backlog";
}

struct JobCounts {
  int running = 0;
  int waiting = 0;  // With a place.
  int backlog = 0;

  int total() const { return running + waiting + backlog; }
};

}  // namespace autoscaler::scaling
