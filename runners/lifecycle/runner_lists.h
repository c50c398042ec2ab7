#pragma once

#include <functional>
#include <map>
#include <memory>
#include <vector>

#include "common/async/loop.h"
#include "runners/lifecycle/access.h"
#include "runners/lifecycle/rules/readings.h"
#include "runners/lifecycle/settings.h"

namespace autoscaler::runners {

// The latest list of each scope's runners, which all who follow that scope share. Its arguments
// must outlive it.
class RunnerLists {
 public:
  using Follower = std::shared_ptr<const std::function<void()>>;

  RunnerLists(Loop& loop, Access& access, const LifeSettings& settings)
      : loop_(loop), access_(access), settings_(settings) {}

  // While the result is kept, the scope is listed once a sync period, and `on_list` is called after
  // each try.
  [[nodiscard]] Follower follow(const RegistrationScope& registration,
                                std::function<void()> on_list);
  // Brings a followed scope's next listing forward.
  void hurry(const RegistrationScope& registration);

  // From the latest try, if there has been one.
  std::optional<Sighting> sight(const RegistrationScope& registration,
                                const github::RunnerName& name) const;
  std::optional<github::RunnerName> name_of(const RegistrationScope& registration,
                                            github::RunnerId id) const;
  // Why that try failed, or "".
  std::string problem(const RegistrationScope& registration) const;

 private:
  struct CachedList {
    Latch hurried;
    std::vector<Follower::weak_type> followers;
    std::optional<Sighting> latest;                              // Of no runner.
    std::shared_ptr<const std::vector<github::Runner>> runners;  // By name. Null after a failure.
    std::string problem;
    // Until a namespace with a grant follows it, it must not use up the rate limit.
    github::Urgency urgency = github::Urgency::spare;
  };

  Task<> keep(RegistrationScope registration);
  Duration pause_after(const CachedList& list) const;
  Task<> read(RegistrationScope registration, CachedList* list);

  Loop& loop_;
  Access& access_;
  const LifeSettings& settings_;
  std::map<RegistrationScope::Key, CachedList> lists_;  // Only its own keep() removes one.
};

}  // namespace autoscaler::runners
