#pragma once

#include "runners/lifecycle/rules/life.h"

// Whether a runner that is in service is any use.
namespace autoscaler::runners {

enum class Ailment : std::uint8_t {
  none,
  unlisted,  // It may be at work under a name that we do not know, so it stays.
  // These two have not started in time, and stay. The second is on a node, which may be at fault,
  // so it gets a successor.
  unscheduled,
  stuck,
  // The rest are replaced.
  never_registered,
  dead_sidecar,
  offline,
  hung,  // Its one job is over, and it has not exited.
  on_draining_node,
  refused,
};

inline bool is_useless(Ailment ailment) {
  return ailment >= Ailment::never_registered;
}

// Whether the next pod may well fail in the same way.
inline bool is_failure(Ailment ailment) {
  return ailment >= Ailment::stuck && ailment <= Ailment::dead_sidecar;
}

// Why a useless runner leaves.
std::string_view name_of(Ailment ailment);

struct Health {
  Ailment ailment = Ailment::none;
  bool awaits_registration = false;     // GitHub's list is worth reading often.
  std::optional<Timestamp> changes_at;  // When time alone could give another answer.
};

Health health_of(const Life& life, const LifeSettings& settings, Timestamp now);

// Whether it has shown that its pool's runners work. Registering does not: an outdated runner does
// that, and exits.
bool has_proved_itself(const Life& life);

}  // namespace autoscaler::runners
