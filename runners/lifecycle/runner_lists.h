#pragma once

#include <functional>
#include <map>

#include "runners/lifecycle/access.h"
#include "runners/summerwind/rules/runner_plan.h"

namespace autoscaler::runners {

// GitHub's list of each scope's runners, read only while someone asks, and shared. Its arguments
// must outlive it.
class RunnerLists {
 public:
  RunnerLists(Loop& loop, Access& access) : loop_(loop), access_(access) {}

  // Calls `then` after the next listing that begins, whether or not it succeeds. For a scope that
  // its namespace may not serve, there is none.
  void ask(const RegistrationScope& registration, std::function<void()> then);

  // From the last good listing, if there is one.
  std::optional<Sighting> sight(const RegistrationScope& registration,
                                const github::RunnerName& name) const;

  // Whether a listing that began after `time` has ended, well or not.
  bool tried_since(const RegistrationScope& registration, MonoTime time) const;

 private:
  using Key = std::pair<github::Scope, std::optional<k8s::ObjectKey>>;
  struct CachedList {
    Latch asked;
    std::vector<std::function<void()>> waiters;
    github::Listing<github::Runner> listing;
    std::map<github::RunnerName, github::Runner> runners;
    std::optional<Timestamp> listed;
    MonoTime tried = MonoTime::min();
    bool failing = false;
  };

  Task<> keep(RegistrationScope registration);
  Task<Result<>> read(RegistrationScope registration, CachedList* list);

  Loop& loop_;
  Access& access_;
  std::map<Key, CachedList> lists_;  // Only its own keep() removes one.
};

}  // namespace autoscaler::runners
