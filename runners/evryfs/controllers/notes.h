#pragma once

// What the leader remembers beside the objects. Each term begins without it.

#include <map>

#include "common/async/backoff.h"
#include "runners/evryfs/rules/pool_plan.h"
#include "scaling/rules/history.h"

namespace autoscaler::runners::evryfs {

// A token_problem that begins so is GitHub's answer.
inline constexpr const char* no_token_prefix = "cannot get a registration token: ";

struct Note {
  k8s::Uid uid;
  Hash hash;  // As it was last seen.

  // What its Secret is known to hold.
  std::string token_scope;
  Timestamp token_expires;
  std::string token_problem;

  // It stays the same until that pod exists, so a second try can only meet the first.
  k8s::ObjectName next_pod;
  // A quota or a policy refuses all of a pool's pods alike, so the whole pool pauses.
  std::string refusal;
  bool lacks_room = false;
  MonoTime refused_until = MonoTime::min();
  Backoff refusals{1s, 30s};
  bool has_made_room = false;

  std::optional<Count> count;
  MonoTime next_list = MonoTime::min();
  std::string told;  // The error of which its last Event told.
  scaling::History history;
};
using Notes = std::map<k8s::ObjectKey, Note>;

}  // namespace autoscaler::runners::evryfs
