#pragma once

#include "k8s/controller/controller.h"
#include "runners/lifecycle/drains/disruption_budgets.h"
#include "runners/lifecycle/drains/nodes.h"
#include "runners/lifecycle/judge.h"
#include "runners/lifecycle/leftovers.h"
#include "runners/lifecycle/rules/leaving.h"
#include "runners/lifecycle/rules/standing.h"
#include "scaling/manager.h"

namespace autoscaler::runners {

// The life of every GitHub runner whose pod we make, from its pod's creation to its removal at
// GitHub. It works out whether each is busy and whether it is any use, protects it from drains, and
// unregisters it. Its kind makes and deletes the objects, as each runner's Standing allows.
class Lifecycle {
 public:
  // All of these must outlive it.
  struct Parts {
    scaling::Manager& manager;
    const LifeSettings& settings;
    RunnerSource& source;
    k8s::Writer& writer;
    EventRecorder& events;
    Access& access;
    RunnerLists& lists;
  };

  Lifecycle(Parts parts, k8s::Gate& gate);

  // Call it once the kind's lists are in, then tell it of every pod and pool. It forgets all that
  // it knew when the gate closes.
  void begin_term();
  void on_pool_change(const PoolId& pool);
  // Call it whenever a runner's objects or its job have changed, and before acting on its standing.
  Standing observe(const k8s::ObjectKey& pod);

  // As it was last observed.
  const Standing& standing(const k8s::ObjectKey& pod) const;
  // Another controller has it now, so losing sight of it says nothing of its job.
  void let_go(const k8s::ObjectKey& pod) { notes_.erase(pod); }

  // Adds every pool that has a pod, or has failed to get one.
  void count(scaling::Census& census) const;

  Signal<k8s::ObjectKey> changed;

  Judge& judge() { return judge_; }

 private:
  // Beyond the marks, losing this only costs another list or two.
  struct Note {
    enum class Phase : std::uint8_t { in_service, leaving, stopped };

    Life life;
    Phase phase = Phase::in_service;
    Health health;
    Departure departure;
    Standing standing;
    Judge::Case verdicts;
    RunnerLists::Follower follower;
    bool is_handed_over = false;
    MonoTime next_removal = MonoTime::min();
    Backoff removal_backoff{1s, 1min};
  };

  void end_term();
  void on_draining(const k8s::ObjectName& node);
  void gather(Note& note, Subject subject);
  void enter(Note& note, Note::Phase phase);
  void take_reading(Note& note);
  Standing standing_of(const Note& note) const;
  bool is_in_use(const RegistrationScope& registration, const github::RunnerName& name) const;
  // Null if that pod is gone. It does not last across a wait.
  Note* note_of(const RunnerPod& pod);
  Task<k8s::StepResult> step(k8s::ObjectKey key);
  Task<k8s::StepResult> unregister(k8s::ObjectKey key);
  void contest(scaling::RunnerClaim* claim) const;
  // The last three are as in a RunnerClaim.
  Task<Result<github::Removal>> remove(RegistrationScope registration, github::RunnerName name,
                                       github::RunnerId id, std::optional<Timestamp> created);
  void take_answer(Note& note, github::RunnerId id, const Result<github::Removal>& removal);

  Loop& loop_;
  Parts parts_;
  Judge judge_;
  Leftovers leftovers_;
  DrainingNodes nodes_;
  DisruptionBudgets budgets_;
  bool is_acting_ = false;
  bool is_watching_ = false;
  std::map<k8s::ObjectKey, Note> notes_;
  k8s::Controller controller_;
  ScopeQueues removals_;
};

}  // namespace autoscaler::runners
