#pragma once

#include <vector>

#include "common/flags.h"
#include "runners/lifecycle/settings.h"

namespace autoscaler::runners {

// Each kind adds these to its own.
std::vector<Flag> with_life_flags(std::vector<Flag> own);
// All but the sync period, which is the service's.
Result<LifeSettings> read_life_settings(const Flags& flags);

}  // namespace autoscaler::runners
