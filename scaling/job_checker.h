#pragma once

#include <map>
#include <optional>
#include <vector>

#include "github/jobs.h"
#include "scaling/dispatcher.h"

namespace autoscaler::scaling {

// Asks GitHub about held jobs that are close to expiry or long silent, and applies the answer: the
// finished are released, the rest renewed. A failed call changes nothing.
class JobChecker {
 public:
  // `github`, `dispatcher` and the parts must outlive it.
  JobChecker(Loop& loop, github::Client& github, Dispatcher& dispatcher, Dispatcher::Parts parts);

 private:
  struct Memory {
    Timestamp asked;
    // When the job's first whole duration in `pool` ends. Renewals hide that in the ledger.
    std::optional<Timestamp> patience_ends;
    k8s::ObjectKey pool;
  };
  struct Question {
    github::Urgency urgency;
    bool in_backlog;
    Timestamp since;
    github::JobId job;

    auto operator<=>(const Question&) const = default;
  };

  Task<> run();
  std::vector<Question> questions() const;
  std::optional<Question> question_about(const PoolState& state, const Ledger::Entry& entry,
                                         const JobRecord& job) const;
  Task<github::ApiResult<Ok>> check(Question question);
  // Returns whether the job was moved.
  Task<bool> reroute(github::Job job);
  Task<> apply(github::JobEvent event);

  Loop& loop_;
  github::Client& github_;
  Dispatcher& dispatcher_;
  Dispatcher::Parts parts_;
  std::map<github::JobId, Memory> memory_;
  bool failing_ = false;
};

}  // namespace autoscaler::scaling
