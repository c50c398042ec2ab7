#pragma once

#include "runners/summerwind/views.h"

namespace autoscaler::runners::summerwind {

// Whether a volume that has outlasted its claim may go to this one. It must be from the same
// template of the same pool, since it holds what that pool's jobs have left.
bool may_pass_to(const Volume& volume, const VolumeClaim& claim);

}  // namespace autoscaler::runners::summerwind
