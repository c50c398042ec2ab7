#pragma once

#include "common/time.h"
#include "github/types.h"
#include "k8s/object.h"

namespace autoscaler::scaling {

// A namespace's claim that a runner at GitHub is its own, and so may be removed.
struct RunnerClaim {
  k8s::Namespace ns;
  github::Scope scope;
  github::RunnerName name;
  github::RunnerId id;
  std::optional<Timestamp> created;  // Of its pod. Without it, any other claim wins.
  bool is_contested = false;
};

}  // namespace autoscaler::scaling
