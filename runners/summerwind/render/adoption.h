#pragma once

#include "runners/summerwind/views.h"

namespace autoscaler::runners::summerwind {

// Whether ARC made this StatefulSet from the RunnerSet's present template. Its hash cannot be
// reproduced, so this looks for all that the template says in the StatefulSet's spec. What either
// program's flags and version add does not count.
bool was_made_from(const StatefulSet& made, const Workload& runner_set);

}  // namespace autoscaler::runners::summerwind
