#pragma once

#include <optional>

#include "runners/lifecycle/rules/sizing.h"
#include "runners/summerwind/views.h"
#include "scaling/rules/target.h"

// What a pool is asked for, and by whom.
namespace autoscaler::runners::summerwind {

// How long a runner that has had its job stays unreplaced while the demand does not change.
inline constexpr std::chrono::seconds longest_hold = 10min;

// In both, `load` is what its autoscaler tells, if it has one.
Demand demand_on(const Workload& pool, std::optional<scaling::Load> load, Timestamp now);

// Whether its count of 1 is only a default, which an autoscaler may be about to replace.
inline constexpr Duration autoscaler_patience = 2s;
bool awaits_count(const Workload& pool, const std::optional<scaling::Load>& load,
                  Duration known_for);

}  // namespace autoscaler::runners::summerwind
