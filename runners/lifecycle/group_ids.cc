#include "runners/lifecycle/group_ids.h"

namespace autoscaler::runners {
namespace {

// A name may pass to another group, and grants go by the name.
constexpr Duration lifetime = 5min;

}  // namespace

Task<github::ApiResult<github::GroupId>> GroupIds::find(github::Client* client,
                                                        JitProfile profile) {
  std::erase_if(known_, [this](const auto& each) { return each.second.until <= loop_.now(); });
  if (const auto known = known_.find(key_of(profile)); known != known_.end()) {
    co_return known->second.id;
  }
  auto id = co_await github::find_group(client, profile.registration.scope, profile.group);
  if (id) {
    known_[key_of(profile)] = {*id, loop_.now() + lifetime};
  }
  co_return id;
}

}  // namespace autoscaler::runners
