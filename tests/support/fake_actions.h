#pragma once

#include <deque>

#include "common/async/signal.h"
#include "tests/support/fake_github.h"

namespace autoscaler::test {

// The side of GitHub that runners talk to: it registers them, and gives them jobs. `github` lists
// what it knows. Make it with TestLoop::make().
class FakeActions {
 public:
  struct Applicant {
    std::string scope;  // Such as "orgs/acme".
    std::string name;
    std::vector<std::string> labels;
    bool ephemeral = true;
    std::function<void()> exit;  // Called after an ephemeral runner's job.
    std::int64_t scale_set = 0;
  };

  FakeActions(Loop& loop, FakeGitHub& github) : loop_(loop), github_(github) {}

  // False if the token is refused. As at GitHub, a runner replaces its namesake.
  bool enroll(Applicant applicant, const std::string& token);
  struct Issued {
    std::int64_t id;
    std::string config;
  };
  // Registers a runner just in time, as offline. Nothing if its name is taken.
  std::optional<Issued> issue(Applicant applicant);
  // Brings such a runner online, and returns its name; "" if the config is spent, or its runner has
  // been removed.
  std::string connect(const std::string& config, std::function<void()> exit);
  // Takes a runner that registered before this stand-in was made. `job` is in `github`, or is 0.
  void resume(Applicant applicant, std::int64_t id, std::int64_t job);
  // Its process has ended, which kills any job. Its registration stays.
  void disconnect(const std::string& name);

  // Without a length, it runs until finish().
  void queue(JobPayload job, std::optional<Duration> length = {});
  void finish(std::int64_t id);

  // Of a job that has not started.
  void cancel(std::int64_t id);
  // The runner that it runs on, or "".
  std::string runner_of(std::int64_t id) const;
  std::size_t registrations() const;
  // What GitHub lists of a runner, or null. A change to it makes GitHub wrong.
  FakeGitHub::Runner* listing(const std::string& name);

  std::function<void(const JobPayload&)> on_event = [](const JobPayload&) {};
  Signal<JobPayload> job_changed;  // The same, for the Actions service.
  std::function<void(const std::string&)> on_enrolled = [](const std::string&) {};
  // Beside the labels and the scope, whether a runner of that scale set, or of none, may take a
  // job.
  std::function<bool(std::int64_t scale_set, std::int64_t job)> may_take = [](auto, auto) {
    return true;
  };
  // Gives the jobs that wait to the runners that may take them now.
  void dispatch();

  bool busy_flags_lag = false;  // A runner then looks idle, and can be removed, during its job.
  std::set<std::int64_t> finished;
  std::set<std::int64_t> killed;

 private:
  struct Session : Applicant {
    std::int64_t job = 0;
  };

  bool can_take(const Session& session, const JobPayload& job);
  void announce(std::int64_t id, const std::string& action);
  Task<> finish_after(std::int64_t id, Duration length);
  FakeGitHub::Runner* listing_of(const Applicant& runner);

  Loop& loop_;
  FakeGitHub& github_;
  std::map<std::string, Session> sessions_;
  std::deque<std::pair<std::int64_t, std::optional<Duration>>> queue_;
  std::map<std::string, std::pair<Applicant, std::int64_t>> issued_;  // By config, with the id.
  std::int64_t last_runner_ = 0;
};

}  // namespace autoscaler::test
