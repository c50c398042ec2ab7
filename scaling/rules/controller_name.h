#pragma once

#include "common/strong_types.h"

namespace autoscaler::scaling {

// As --controllers takes it.
using ControllerName = Name<struct ControllerNameTag>;

// The one that takes deliveries.
inline const ControllerName webhook_controller("webhook");

}  // namespace autoscaler::scaling
