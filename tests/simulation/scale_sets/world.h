#pragma once

#include <random>

#include "tests/simulation/replicas.h"
#include "tests/simulation/scale_sets/nested_budgets.h"
#include "tests/support/fake_kubelet.h"
#include "tests/support/fake_scale_sets.h"
#include "tests/support/simulated_clock.h"

namespace autoscaler::test {

// GitHub, a cluster with its kubelet, and two replicas of the real engine that serve scale sets
// there, on one simulated clock. The same seed and steps always give the same run.
class SetWorld {
 public:
  static constexpr int kinds_of_step = 16;

  enum class Budgets : std::uint8_t { none, nested };

  explicit SetWorld(std::uint32_t seed, Budgets budgets = Budgets::none);
  ~SetWorld();
  SetWorld(const SetWorld&) = delete;
  SetWorld& operator=(const SetWorld&) = delete;

  void take(const Step& step);
  void queue_job(std::size_t set, Duration length);
  void run_for(Duration duration);

  // Ends every fault, has every job run, deletes the sets, and checks each stage.
  void settle();

  // What happened, in words, with the violations.
  const std::vector<std::string>& trace() const { return trace_; }
  bool violated() const { return violated_; }

  SimulatedClock clock;
  Loop loop{clock, 0};
  FakeGitHub github{loop, ""};
  SimulatedStore store{clock};
  FakeActions actions{loop, github};
  FakeScaleSets sets{loop, github, actions};

 private:
  void add_sets();
  void edit_set(const Step& step);
  void disturb_session(const Step& step);
  void change_faults(const Step& step);
  void restart(std::size_t slot);
  void write(const char* method, const k8s::Resource& resource, const std::string& name,
             const std::string& body = "{}");
  bool run_one(MonoTime limit);
  void on_change(const SimulatedStore::Change& change);
  std::int64_t open_jobs() const;
  void note(const std::string& text);
  void violation(const std::string& text);

  std::minstd_rand random_;
  StoreLink link_{loop, store, 0};
  k8s::Client client_{loop, link_, {.server = "https://store.invalid"}, {}};
  FakeKubelet kubelet_{loop, client_, k8s::Namespace("sim"), actions, "actions-ephemeral-runner"};
  std::optional<NestedBudgets> budgets_;
  Replicas replicas_{2};
  int writers_ = 0;
  int edits_ = 0;
  int github_status_ = 0;              // What every call gets, unless it is 0.
  std::set<std::string> live_capped_;  // The pods of the set that has a maximum.
  std::vector<std::string> trace_;
  bool violated_ = false;
};

}  // namespace autoscaler::test
