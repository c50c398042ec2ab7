#pragma once

#include "runners/scale_set/views.h"
#include "scaling/reports/explanation.h"

namespace autoscaler::runners::scale_set {

// Whether GitHub could assign the job to the set, going by its scope and labels.
scaling::Explanation::Candidate match(const Set& set, const github::Job& job);

}  // namespace autoscaler::runners::scale_set
