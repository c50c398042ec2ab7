#pragma once

#include <cstdint>
#include <list>
#include <map>
#include <memory>
#include <random>
#include <string>
#include <vector>

#include "scaling/budgets/budget.h"
#include "tests/simulation/replicas.h"

namespace autoscaler::test {

struct Setup {
  std::uint32_t seed;
  int replicas;
  // Without recovery no event is dropped for good: a failed delivery is sent again.
  bool recovery;
  bool pods_forbidden;
  bool overflow;
  bool elects;
  std::optional<int> cap;       // Of a budget for all the pools. It needs an election.
  std::optional<int> team_cap;  // Of a second, for the pools but "small". It needs the first.
};

// GitHub, a cluster and up to three replicas of the real engine, on one simulated clock. The same
// setup and steps always give the same run.
class World {
 public:
  explicit World(const Setup& setup);
  ~World();
  World(const World&) = delete;
  World& operator=(const World&) = delete;

  void take(const Step& step);

  // Ends every fault, lets things settle, and checks the promise.
  void settle();

  // What happened, in words. It ends with the violations.
  const std::vector<std::string>& trace() const { return trace_; }
  bool violated() const { return violated_; }

 private:
  struct Job {
    std::string pool;  // Of its runner; empty while it has none here.
    bool may_have_expired = false;
    WallTime queued;
  };

  // world.cc: what happens.
  void queue_job(const Step& step);
  void start_job(const Step& step);
  void finish_job(const Step& step);
  void change_faults(const Step& step);
  void change_cap(const Step& step);
  JobPayload* pick_job(std::uint8_t subject, bool queued_only);
  void emit(const JobPayload& event, unsigned fate);
  void deliver(const JobPayload& event);
  Task<> await_reply(Replica* replica, std::list<JobPayload>::iterator event);
  void on_reply(const JobPayload& event, bool acknowledged);
  void restart(std::size_t slot);
  void kill(std::size_t slot);
  bool run_one(MonoTime limit);
  void run_for(Duration duration);
  void note(const std::string& text);

  // checks.cc and sharing_checks.cc: what must hold.
  void on_change(const SimulatedStore::Change& change);
  void check_ledger_write(const hra::Hra& before, const hra::Hra& after);
  void check_target_write(const std::string& pool, int replicas, int writer);
  void check_promise();
  void check_overflow(const hra::Hra& before, const hra::Hra& after);
  void check_raise(const std::string& pool, int replicas);
  void check_shares();
  int running(const std::string& pool) const;
  std::vector<std::string> holders(std::int64_t job) const;
  bool needs_reservation(std::int64_t job) const;
  int demand(const std::string& pool) const;
  void violation(const std::string& text);

  Setup setup_;
  std::minstd_rand random_;
  SimulatedClock clock_;
  Loop github_loop_{clock_, 0};
  FakeGitHub github_{github_loop_, ""};
  SimulatedStore store_{clock_};
  Replicas replicas_;
  int writers_ = 0;
  std::map<std::int64_t, Job> jobs_;
  std::vector<JobPayload> delayed_;
  std::optional<WallTime> healed_;
  bool store_has_failed_ = false;

  std::map<std::string, hra::Hra> hras_;
  std::map<std::string, scaling::Target> targets_;
  // By pool and writer: the least that the HRA has asked for since another wrote the target.
  std::map<std::string, std::map<int, int>> least_demand_;
  std::map<std::string, WallTime> last_full_;  // By pool.
  std::map<std::string, int> most_running_;
  scaling::Budget budget_;
  int highest_cap_ = 0;
  std::string leader_;
  std::vector<std::string> trace_;
  bool violated_ = false;
};

}  // namespace autoscaler::test
