#pragma once

#include <vector>

#include "common/flags.h"
#include "runners/summerwind/settings.h"

namespace autoscaler::runners::summerwind {

std::vector<Flag> flag_table();

Result<Settings> read_settings(const Flags& flags);

}  // namespace autoscaler::runners::summerwind
