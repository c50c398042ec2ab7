#include "scaling/hra/rules/waiting.h"

#include <algorithm>

#include "scaling/rules/shares.h"

namespace autoscaler::scaling::hra {

JobCounts count_jobs(const Ledger& ledger, Timestamp now) {
  JobCounts counts;
  for (const Ledger::Entry& entry : ledger.entries) {
    if (!entry.is_job() || !entry.reservation.live_at(now)) {
      continue;
    }
    const JobState state = state_of(entry);
    counts.running += state == JobState::running ? 1 : 0;
    counts.waiting += state == JobState::placed ? 1 : 0;
    counts.backlog += state == JobState::backlog ? 1 : 0;
  }
  return counts;
}

std::string backlog_cause(const LedgerPolicy& policy) {
  return policy.is_rationed()
             ? describe({policy.budget, *policy.share}, *policy.places)
             : fmt::format("it is at its maxReplicas of {}", policy.places.value_or(0));
}

Wait wait_of(const Ledger& ledger, const Ledger::Entry& entry, const LedgerPolicy& policy,
             int replicas, Timestamp now) {
  const auto line = line_of(ledger, now);
  Wait wait{.line = line.size()};
  if (!entry.reservation.live_at(now)) {
    wait.reason = "a new event: its reservation has expired, and no service has removed it";
    return wait;
  }
  const auto found = std::ranges::find(line, &entry);
  if (found == line.end()) {
    wait.reason = "its completion: it is running";
    return wait;
  }
  const auto position = static_cast<int>(found - line.begin()) + 1;
  wait.position = static_cast<std::size_t>(position);
  const JobCounts counts = count_jobs(ledger, now);
  if (state_of(entry) == JobState::backlog) {
    wait.reason = fmt::format("a place in the pool: {}, and this is job {} of {} in its backlog",
                              backlog_cause(policy), position - counts.waiting, counts.backlog);
  } else if (replicas < counts.running + position) {
    wait.reason =
        fmt::format("a replica: it has a place, but the target has {} of the {} that it needs",
                    replicas, counts.running + position);
  } else {
    wait.for_runner = true;
    wait.reason =
        "a runner to start and take it: it has a place, and the target has a replica for it";
  }
  return wait;
}

}  // namespace autoscaler::scaling::hra
