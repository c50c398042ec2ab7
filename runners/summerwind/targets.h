#pragma once

#include "scaling/targets.h"

// RunnerDeployments and RunnerSets, as an autoscaler sees them.
namespace autoscaler::runners::summerwind {

extern const scaling::TargetKind runner_deployment_target;
extern const scaling::TargetKind runner_set_target;

}  // namespace autoscaler::runners::summerwind
