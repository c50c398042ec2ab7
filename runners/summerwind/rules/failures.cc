#include "runners/summerwind/rules/failures.h"

namespace autoscaler::runners::summerwind {

Ending ending_of(const Pod& pod, bool had_job, bool was_looked_for) {
  // A real runner takes longer than this to register and run any job.
  constexpr std::chrono::seconds shortest_life = 10s;
  if (pod.deleting || pod.retired) {
    return Ending::expected;
  }
  if (!pod.ran_for) {
    return had_job ? Ending::crashed : Ending::failed;
  }
  if (had_job) {
    return Ending::expected;
  }
  return pod.id || (!was_looked_for && pod.ran_for >= shortest_life) ? Ending::used
                                                                     : Ending::unseen;
}

Duration pause_after(int failed_generations) {
  constexpr int free = 2;  // A lost node fails many pods at once, and says nothing about the next.
  if (failed_generations <= free) {
    return 0s;
  }
  return std::min<Duration>(1s * (1 << std::min(failed_generations - free - 1, 16)), 5min);
}

}  // namespace autoscaler::runners::summerwind
