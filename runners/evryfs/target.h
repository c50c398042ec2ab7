#pragma once

#include "scaling/targets.h"

namespace autoscaler::runners::evryfs {

// A pool has no field for a count, so an HRA keeps its own in annotations.
extern const scaling::TargetKind pool_target;

}  // namespace autoscaler::runners::evryfs
