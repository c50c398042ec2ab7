#pragma once

#include <string>

#include "k8s/object.h"

namespace autoscaler::scaling {

// Why a pool does not take a job.
struct Refusal {
  k8s::ObjectKey pool;
  std::string reason;
  bool would_match = false;  // It has the job's labels, but --allow-scope keeps it from matching.
};

}  // namespace autoscaler::scaling
