#pragma once

#include <deque>
#include <map>
#include <optional>

#include "common/async/backoff.h"
#include "github/webhooks/delivery_log.h"
#include "k8s/leadership/gate.h"
#include "scaling/hra/webhook/dispatcher.h"

namespace autoscaler::scaling::hra {

// Finds the deliveries that never reached us in GitHub's logs, and applies their jobs' present
// state. Doing that twice is harmless, so its progress lives in memory. Only the leader does it.
// Its arguments must outlive it.
class DeliveryRecovery {
 public:
  DeliveryRecovery(Loop& loop, github::Client& github, k8s::Gate& gate, const Pools& pools,
                   const JobFinder& finder, Dispatcher& dispatcher, const Settings& settings,
                   Stats& stats);

  std::size_t backlog() const { return gate_.is_open() ? missed_.size() : 0; }

  // The time since a pass began that left nothing unread or unreplayed.
  Duration lag() const;

 private:
  // A walk through a log, from its newest page back to a time.
  struct Scan {
    Timestamp back_to;
    std::optional<Url> page;  // Absent until it has begun.
    Timestamp reached;
  };
  struct Log {
    github::Hook hook;
    std::deque<Scan> scans;  // Unfinished ones, newest first.
    github::AttemptPage newest;
    std::optional<Timestamp> last_scan;
    std::optional<Timestamp> last_deep_scan;
    std::string problem;
  };
  struct Missed {
    const Log* log;
    github::AttemptId attempt;
    Timestamp at;
    bool queued;
    bool tried = false;
    bool storing = false;
    MonoTime retry_at = MonoTime::min();
    Backoff backoff;
  };

  Task<> run();
  void plan_scan(Log& log) const;
  Task<> read(Log* log);
  void take_note(const Log& log, const github::Attempt& attempt);
  Task<> replay_all();
  Task<github::ApiResult<Ok>> replay(github::DeliveryId delivery, Missed missed);
  Task<> apply(github::DeliveryId delivery, github::JobEvent event);
  void settle(const github::DeliveryId& delivery);

  Loop& loop_;
  github::Client& github_;
  const k8s::Gate& gate_;
  const Pools& pools_;
  const JobFinder& finder_;
  Dispatcher& dispatcher_;
  Duration interval_;
  Stats& stats_;
  std::deque<Log> logs_;
  std::map<github::DeliveryId, Missed> missed_;
  // Deliveries that failed once but need no replay, with when we learned that.
  std::map<github::DeliveryId, Timestamp> settled_;
  std::string replay_problem_;
  MonoTime caught_up_;
};

}  // namespace autoscaler::scaling::hra
