#pragma once

#include "scaling/manager.h"

namespace autoscaler::runners::summerwind {

// What `doctor` checks when this service makes the pods. It blocks on the loop.
void check_runners(scaling::Manager& manager, scaling::Checkup& checkup);

}  // namespace autoscaler::runners::summerwind
