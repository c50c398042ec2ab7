#pragma once

#include <deque>
#include <map>
#include <optional>
#include <vector>

#include "github/actions/jobs.h"
#include "k8s/leadership/gate.h"
#include "scaling/hra/webhook/dispatcher.h"

namespace autoscaler::scaling::hra {

// Asks GitHub about held jobs that are close to expiry or long silent, and applies the answer: the
// finished are released, the rest renewed. A failed call changes nothing. A job that expires all
// the same, as in an outage, is asked about once more.
class JobChecker {
 public:
  // All of these must outlive it.
  struct Parts {
    const Pools& pools;
    Accounts& accounts;
    JobRouter& router;
    JobFinder& finder;
    LedgerWriter& ledger;
    GuessCorrector& guesses;
    Dispatcher& dispatcher;
    const Settings& settings;
  };

  // It asks about held jobs only while `gate` is open.
  JobChecker(Loop& loop, k8s::Gate& gate, Parts parts);

 private:
  // When a job's first whole duration in a pool ends. Renewals hide that in the ledger.
  struct Patience {
    k8s::ObjectKey pool;
    Timestamp ends;
  };
  struct Memory {
    Timestamp asked;  // The epoch until GitHub has answered.
    std::optional<Patience> patience;
  };
  struct Lapsed {
    github::Job job;
    std::optional<k8s::ObjectKey> credentials;
    k8s::ObjectKey pool;
    Timestamp queued_at;
  };
  struct Question {
    github::Urgency urgency;
    bool in_backlog;
    Timestamp since;
    github::JobId job;
    k8s::ObjectKey pool;

    auto operator<=>(const Question&) const = default;
  };

  Task<> run();
  std::vector<Question> questions() const;
  std::optional<Question> question_about(const PoolState& state, const Ledger::Entry& entry,
                                         const JobRecord& job) const;
  Task<github::ApiResult<Ok>> check(Question question);
  Task<bool> keeps_its_place(AccountPtr account, k8s::ObjectKey holder, github::Job job);
  // Returns whether the job was moved.
  Task<bool> move_on(github::Job job, PoolPtr current);
  // Whether it has been queued for so long that it is given up, which this logs.
  bool gives_up_on(const github::Job& job, const k8s::ObjectKey& pool, Timestamp queued_at);
  Task<> revive_lapsed();
  // Null if there is none to ask with.
  AccountPtr account_for(const std::optional<k8s::ObjectKey>& credentials) const;
  Task<> apply(github::JobEvent event);

  Loop& loop_;
  Parts parts_;
  std::map<github::JobId, Memory> memory_;
  std::deque<Lapsed> lapsed_;  // revive_lapsed() is under way while this has any.
  bool failing_ = false;
};

}  // namespace autoscaler::scaling::hra
