#pragma once

#include <functional>
#include <map>

#include "runners/lifecycle/access.h"

namespace autoscaler::runners {

// The last good list of each scope's runners, read again only while someone asks. Its arguments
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
    std::shared_ptr<const std::vector<github::Runner>> runners;  // By name. Set with `listed`.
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
