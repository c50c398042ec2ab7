#pragma once

// One pod's next step.

#include <cstdint>

#include "runners/evryfs/settings.h"
#include "runners/evryfs/views.h"
#include "runners/lifecycle/rules/standing.h"

namespace autoscaler::runners::evryfs {

// Whether the pool owns it, or is to adopt it.
bool belongs_to(const Pod& pod, const Pool& pool);

// Whether the lifecycle follows it. `pool` is null if it belongs to none.
bool is_ours(const Pod& pod, const Pool* pool);

enum class Action : std::uint8_t {
  wait,
  adopt,
  hold,  // Add the finalizer.
  delete_pod,
  release,
  force,  // Its node does not answer.
};

struct PodPlan {
  Action action = Action::wait;
  std::optional<Timestamp> changes_at;
};

PodPlan plan_pod(const Pod& pod, const Pool* pool, const Standing& standing,
                 const Settings& settings, Timestamp now);

}  // namespace autoscaler::runners::evryfs
