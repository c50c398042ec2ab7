#pragma once

#include "runners/evryfs/controllers/parts.h"

namespace autoscaler::runners::evryfs {

// Adopts, deletes and releases pods, as their standing allows.
class PodController {
 public:
  PodController(Parts parts, k8s::Gate& gate);

 private:
  Task<k8s::StepResult> step(k8s::ObjectKey key);

  Parts parts_;
  k8s::Controller controller_;
};

}  // namespace autoscaler::runners::evryfs
