#pragma once

#include "common/formats/json.h"
#include "scaling/rules/schedule.h"

namespace autoscaler::scaling {

// One entry of an HRA's scheduledOverrides.
ScheduledOverride decode_override(json::Value entry);

}  // namespace autoscaler::scaling
