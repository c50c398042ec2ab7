#pragma once

#include <deque>
#include <map>

#include "github/scale_sets/types.h"
#include "scaling/health/trouble.h"

namespace autoscaler::runners::scale_set {

// What GitHub has said of a set's jobs. Only its statistics say how many there are. Its events say
// since when they wait, and show when the statistics are wrong.
class JobBook {
 public:
  // Events may have been lost with the last session.
  void begin_session(std::optional<github::Statistics> statistics, Timestamp now);
  void take(const github::Statistics& statistics, Timestamp now);
  // Returns whether it is news, as opposed to a repeat.
  bool take(const github::JobMessage& job, Timestamp now);

  const std::optional<github::Statistics>& statistics() const { return statistics_; }
  int waiting() const;
  std::chrono::seconds longest_wait(Timestamp now) const;
  std::vector<scaling::WaitingJob> waiting_jobs(Timestamp now) const;

  // Whether the events tell of more waiting jobs than the statistics do.
  bool is_in_doubt() const { return std::ssize(assigned_) > waiting(); }

 private:
  struct Assignment {
    scaling::WaitingJob job;
    Timestamp at;
  };

  std::optional<github::Statistics> statistics_;
  std::map<github::JobUuid, Assignment> assigned_;  // Those that have not started.
  Timestamp last_progress_;                         // When a job last started, or none waited.
  std::deque<std::size_t> recent_;                  // Digests of the latest events.
};

}  // namespace autoscaler::runners::scale_set
