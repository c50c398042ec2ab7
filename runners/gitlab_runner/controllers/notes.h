#pragma once

// What the leader remembers beside the objects. Each term begins without it.

#include <map>

#include "common/async/backoff.h"
#include "runners/gitlab_runner/draft.h"
#include "runners/gitlab_runner/rules/registrations.h"
#include "scaling/rules/history.h"

namespace autoscaler::runners::gitlab_runner {

// A call to GitLab that may keep failing.
struct Retry {
  Backoff backoff{1s, 5min};
  std::string problem;
};

struct EntryNote {
  Attempts attempts;
  Retry change;
  Retry check;
  // What its last change was tried with. Another is worth a try at once.
  std::tuple<std::string, gitlab::OptionsHash, Secret, std::optional<http::Route>> tried;
};

struct RemovalNote : Retry {
  MonoTime next = MonoTime::min();
};

struct Note {
  k8s::Uid uid;
  int term = 0;

  // They stand in for a Secret that has been deleted, and overrule one that is behind GitLab.
  std::optional<Records> records;
  bool is_ahead_of_secret = false;
  std::vector<Registration> unstored;  // New runners, of which only this process knows.
  std::optional<http::Route> route;    // The last that was known.

  std::map<EntryName, EntryNote> entries;
  std::map<gitlab::RunnerId, RemovalNote> removals;
  MonoTime paused_until = MonoTime::min();                // GitLab is down, or asks us to wait.
  std::map<k8s::ObjectKey, Timestamp> unwanted_bindings;  // Since when.

  std::set<k8s::Namespace> awaited_jobs;  // A change to the jobs in one of these brings a step.
  std::vector<Problem> problems;
  std::vector<std::string>
      waits;  // What is left to do, though nothing is wrong. In a dry run, that is all of it.
  std::map<Problem, MonoTime> told;
  scaling::History history;
};
using Notes = std::map<PoolId, Note>;

// One step for one pool.
struct Turn {
  const Pool& pool() const { return *draft.pool; }
  void wake_by(MonoTime time) { next = std::min(next, time); }
  void wake_by(const Loop& loop, Timestamp time) { wake_by(loop.now() + (time - loop.wall_now())); }
  void report(Reason reason, std::string message) {
    draft.inputs.problems.push_back({reason, std::move(message)});
  }

  Draft draft;
  Note* note = nullptr;  // Only the pool's own step removes it.
  MonoTime next;
};

}  // namespace autoscaler::runners::gitlab_runner
