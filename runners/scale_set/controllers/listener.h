#pragma once

#include "common/async/backoff.h"
#include "common/async/semaphore.h"
#include "k8s/controller/writer.h"
#include "runners/scale_set/controllers/connections.h"
#include "runners/scale_set/controllers/inventory.h"
#include "runners/scale_set/rules/jobs.h"

namespace autoscaler::runners::scale_set {

// What a set's listener has heard.
struct Hearing {
  bool is_listening() const { return has_session && problem.empty(); }
  // Whether the id and the statistics are those of the address that the set has now.
  bool is_about(const Set& set) const { return endpoint == set.endpoint->id && jobs.statistics(); }

  k8s::ObjectKey endpoint;
  github::ScaleSetId id;
  JobBook jobs;
  bool has_session = false;
  bool is_contested = false;  // Someone else holds the set's session.
  bool is_withdrawn = false;  // The set is gone from GitHub, or that has been given up.
  std::string problem;        // Why its last try failed, or "".
  MonoTime heard;             // When GitHub last answered a poll, or else when it began.
};

// Does all that one set needs of GitHub: registers it, holds its session and takes its messages.
// Nothing waits for it, so a GitHub that hangs holds up no other set.
class Listener {
 public:
  enum class Goal : std::uint8_t {
    rest,     // It closes its session.
    observe,  // It only reads the statistics, as for a dry run.
    listen,
    withdraw,
  };

  struct Audience {
    Signal<k8s::ObjectKey> hearing_changed;
    Signal<Set, github::JobMessage> job_heard;
    Signal<k8s::ObjectKey> session_ended;
    // Whether a new leader would know that the job has started.
    std::function<bool(const Set&, const github::JobMessage&)> has_stored;
  };

  // All of these must outlive it.
  struct Parts {
    scaling::Manager& manager;
    Inventory& inventory;
    Connections& connections;
    k8s::Writer& writer;
    Audience& audience;
    Semaphore& record_writes;
  };

  Listener(Parts parts, SetPtr set, MonoTime not_before);

  // Call it whenever the set changes. Each message is handled whole before a change applies.
  void direct(Goal goal, SetPtr set);
  void rest() { direct(Goal::rest, set_); }

  // What it tells GitHub in place of the set's maximum.
  void limit_capacity(std::optional<int> jobs);

  // Whether it has come to rest, so that it may be destroyed.
  bool is_at_rest() const { return !is_running_; }
  const Hearing& hearing() const { return hearing_; }

 private:
  using ServiceError = github::ServiceError;
  using Outcome = github::ServiceResult<>;
  using Polled = github::ServiceResult<std::optional<github::QueueMessage>>;

  // A session, and what it was opened for.
  struct Line {
    SetPtr set;
    ConnectionPtr connection;
    Set::Record record;
    github::Session session;
    github::MessageId last;  // The last that was acknowledged.
    MonoTime renewed;
  };

  Task<> run();
  Task<Outcome> advance();
  Task<Outcome> observe();
  Task<Outcome> withdraw_set();
  Task<Outcome> open(ConnectionPtr connection);
  Task<Outcome> write_record();
  Task<> close();
  Task<Outcome> receive();
  Task<Polled> poll();
  Task<Outcome> handle(github::QueueMessage message);
  Task<Outcome> check_statistics();
  Task<Outcome> mend_session(ServiceError error);
  void forget_line();
  void report(const ServiceError& error);
  void report_health();

  Parts parts_;
  Loop& loop_;
  SetPtr set_;
  MonoTime not_before_;
  Goal goal_ = Goal::rest;
  bool is_running_ = false;
  std::optional<int> capacity_;
  Latch redirected_;
  std::optional<Line> line_;
  github::SessionId unrecorded_;  // One that we opened, and may not have closed or noted.
  bool was_cut_off_ = false;      // Its last poll got no answer at all.
  Backoff backoff_{500ms, 30s};
  std::optional<MonoTime> withdrawing_since_;
  Hearing hearing_;
};

}  // namespace autoscaler::runners::scale_set
