#pragma once

#include <random>

#include "tests/simulation/replicas.h"
#include "tests/support/fake_kubelet.h"

namespace autoscaler::test {

// GitHub, a cluster with its kubelet, and replicas of the real engine that make runners there, on
// one simulated clock. The same seed and steps always give the same run.
class RunnerWorld {
 public:
  struct Setup {
    std::uint32_t seed = 1;
    std::size_t replicas = 1;  // More than one elect a leader.
    Duration recovery_interval{};
  };
  static constexpr int kinds_of_step = 16;

  explicit RunnerWorld(const Setup& setup);
  ~RunnerWorld();
  RunnerWorld(const RunnerWorld&) = delete;
  RunnerWorld& operator=(const RunnerWorld&) = delete;

  void take(const Step& step);
  // Ends every fault, has every job run, deletes the pools, and checks each stage.
  void settle();

  void run_for(Duration duration);
  void queue_job(const std::string& pool);
  // These two write as someone other than the service.
  void patch(const k8s::Resource& resource, const std::string& name, const std::string& body);
  void remove(const k8s::Resource& resource, const std::string& name);

  // What happened, in words, with the violations.
  const std::vector<std::string>& trace() const { return trace_; }
  Engine& engine() { return replicas_.front()->engine; }
  bool violated() const { return violated_; }

  SimulatedClock clock;
  Loop loop{clock, 0};
  FakeGitHub github{loop, ""};
  SimulatedStore store{clock};
  FakeActions actions{loop, github};

 private:
  struct Pool {
    k8s::Resource resource;
    std::string name;  // Its runners' label too.
  };
  static const std::vector<Pool>& pools();

  // world.cc: what happens.
  void add_pools();
  void finish_job(const Step& step);
  void edit_pool(const Step& step);
  void mislead(const Step& step);
  void break_runner(const Step& step);
  void drain_node();
  void change_faults(const Step& step);
  std::optional<http::Response> on_github_call(const http::Request& request);
  Task<> deliver(JobPayload event);
  Task<> await_reply(Replica* replica, std::list<JobPayload>::iterator event);
  void kill(std::size_t slot);
  void restart(std::size_t slot);
  bool run_one(MonoTime limit);
  void note(const std::string& text);

  // checks.cc: what must hold.
  void on_change(const SimulatedStore::Change& change);
  void check_removal(const std::string& path);
  void check_protection();
  void check_jobs_ran();
  void check_nothing_is_left();
  void heal();
  std::vector<std::int64_t> running_jobs() const;
  std::int64_t job_on(const std::string& runner) const;
  bool has(const std::string& pod, std::string_view text) const;
  void violation(const std::string& text);

  Setup setup_;
  std::minstd_rand random_;
  StoreLink link_{loop, store, 0};
  k8s::Client client_{loop, link_, {.server = "https://store.invalid"}, {}};
  FakeKubelet kubelet_{loop, client_, k8s::Namespace("sim"), actions};
  Replicas replicas_;
  int writers_ = 0;
  int edits_ = 0;

  int github_status_ = 0;        // What every call gets, unless it is 0.
  int true_lists_ = 0;           // Since the last that was wrong, or failed.
  bool next_list_lies_ = false;  // It is then empty.
  std::map<std::string, MonoTime> enrolled_;
  std::string notes_of_deleted_pools_;
  std::set<std::string> deleted_pods_;  // By uid.

  std::vector<std::string> trace_;
  bool violated_ = false;
};

}  // namespace autoscaler::test
