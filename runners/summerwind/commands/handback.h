#pragma once

#include <vector>

#include "scaling/manager.h"

namespace autoscaler::runners::summerwind {

// Removes our finalizer, which ARC would never do, and retires the pods that it would not count:
// those of RunnerSets that have no StatefulSet. It returns only what needed a change. It blocks on
// the loop.
std::vector<scaling::Handback::Object> hand_back_runners(scaling::Manager& manager);

}  // namespace autoscaler::runners::summerwind
