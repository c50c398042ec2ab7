#pragma once

#include "k8s/object.h"
#include "runners/lifecycle/settings.h"

namespace autoscaler::runners::evryfs {

struct Settings {
  LifeSettings life;
  bool deletes_evicted_pods = true;
  std::optional<k8s::ObjectKey> operator_lease;
};

}  // namespace autoscaler::runners::evryfs
