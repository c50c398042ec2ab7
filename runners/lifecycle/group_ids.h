#pragma once

#include <map>

#include "github/actions/runner_groups.h"
#include "runners/lifecycle/jit_profile.h"

namespace autoscaler::runners {

// The ids of runner groups, which manifests know only by name.
class GroupIds {
 public:
  explicit GroupIds(Loop& loop) : loop_(loop) {}

  Task<github::ApiResult<github::GroupId>> find(github::Client* client, JitProfile profile);
  // After a failure, which may be because the group has been made anew.
  void forget(const JitProfile& profile) { known_.erase(key_of(profile)); }

 private:
  using Key = std::pair<RegistrationScope::Key, github::GroupName>;
  struct Known {
    github::GroupId id;
    MonoTime until;
  };

  static Key key_of(const JitProfile& profile) {
    return {profile.registration.key(), profile.group};
  }

  Loop& loop_;
  std::map<Key, Known> known_;
};

}  // namespace autoscaler::runners
