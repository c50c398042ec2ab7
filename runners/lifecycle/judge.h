#pragma once

#include <map>

#include "runners/lifecycle/event_recorder.h"
#include "runners/lifecycle/rules/ending.h"
#include "runners/lifecycle/rules/health.h"

namespace autoscaler::runners {

// Reports what goes wrong with runners, once each, and slows a pool whose pods keep failing. Its
// arguments must outlive it.
class Judge {
 public:
  // What has been concluded of one pod.
  struct Case {
    std::optional<int> generation;  // Its pool's run of failures when it was first seen.
    Ailment ailment = Ailment::none;
    std::optional<LastMoment> last;  // Set once it has stopped.
    Ending ending = Ending::undecided;
    bool has_proved_itself = false;
    bool has_failed = false;
    bool counts_as_used = false;
    bool lost_its_job = false;
  };

  Judge(Loop& loop, const LifeSettings& settings, EventRecorder& events)
      : loop_(loop), settings_(settings), events_(events) {}

  // Call it after each change to a runner.
  void review(Case& record, const Life& life, Ailment ailment);
  void on_stopped(Case& record, const Life& life, bool was_told_to_go) const;
  void on_vanished(Case& record, const Life& life);
  // `crash` is empty if its runner exited with 0.
  void on_restart(Case& record, const Life& life, const std::string& crash);
  void on_removal_failed(const Life& life, const std::string& cause);

  // Emitted with 1 for an ephemeral runner that seems to have served a job of which nobody told us,
  // as soon as it exits; and with -1 if it then turns out to have failed.
  Signal<PoolId, int> used;

  // No new pod of the pool is made before this.
  MonoTime paused_until(const PoolId& pool) const;
  // Whether its pool should wait to hear why it exited, before it makes another.
  bool holds_replacement(const Case& record, const Life& life) const;
  // Adds the pools whose pods keep failing.
  void count(scaling::Census& census) const;
  // As for a new template.
  void forgive(const PoolId& pool) { streaks_.erase(pool); }
  void clear() { streaks_.clear(); }

 private:
  struct Streak {
    int generations = 0;  // How often in a row the replacements of failed pods failed too.
    MonoTime paused_until = MonoTime::min();
    bool has_timed_out = false;
    std::string failure;  // Of the last, if it ended; "" if it only never registered.
  };

  Streak streak_of(const std::optional<PoolId>& pool) const;
  void succeed(Case& record, const Life& life);
  // Returns the pause that follows, as the end of a sentence.
  std::string fail(Case& record, const Life& life);
  void report_ailment(Case& record, const Life& life);
  void report_ending(Case& record, const Life& life);
  void report_crash(Case& record, const Life& life, const std::string& cause);
  void report_lost_job(Case& record, const Life& life, const std::string& cause);

  Loop& loop_;
  const LifeSettings& settings_;
  EventRecorder& events_;
  std::map<PoolId, Streak> streaks_;
};

}  // namespace autoscaler::runners
