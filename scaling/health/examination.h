#pragma once

#include "scaling/manager.h"

namespace autoscaler::scaling {

// What the modules' caches know of the pods. It asks nothing.
Census count_runners(const Manager& manager);

// Adds the pods that no cache here has, by listing them in `where`. Those that cannot be listed
// stay unknown.
Task<Census> survey_runners(Manager* manager, k8s::NamespaceSet where, Census census);

struct Circumstances {
  bool is_judge = false;  // This process stores the verdicts, and so does not read them.
  std::string refused_deliveries;
  // Since when each pool has lacked runners. Null if nobody here has been watching.
  const std::map<PoolId, Timestamp>* lacking_since = nullptr;
};

// Every pool, with its runners and its troubles. Each view shows this.
std::vector<PoolReport> examine_pools(Manager& manager, const Census& census,
                                      const Circumstances& circumstances = {});

}  // namespace autoscaler::scaling
