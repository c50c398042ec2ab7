#pragma once

#include <optional>
#include <string>

namespace autoscaler::scaling {

// How many idle runners a pool keeps for its start-at-once annotation, and why.
struct SparePlan {
  int spares = 0;  // Its minimum, its maximum and its budgets have yet to apply.
  double share_asked = 0;
  std::optional<double> share_reached;
  std::string reason;
};

}  // namespace autoscaler::scaling
