#pragma once

#include "k8s/controller/controller.h"
#include "runners/scale_set/controllers/parts.h"

namespace autoscaler::runners::scale_set {

// Removes the listeners that have outlived ARC's controller. Each one's pod then stops, and closes
// its session for ours to open.
class Takeover {
 public:
  Takeover(Parts parts, k8s::Gate& gate);

 private:
  Task<k8s::StepResult> step(k8s::ObjectKey key);
  Task<> remove_role(std::shared_ptr<const ArcListener> listener);

  Parts parts_;
  k8s::Gate& gate_;
  k8s::Controller controller_;
};

}  // namespace autoscaler::runners::scale_set
