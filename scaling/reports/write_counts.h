#pragma once

#include <cstdint>
#include <map>
#include <string_view>

#include "k8s/client.h"

namespace autoscaler::scaling {

// The writes to the API server that the metrics tell apart.
struct WriteCounts {
  // Counts the result of a write, and returns whether it succeeded. `what` refers to a constant.
  bool count(std::string_view what, const k8s::ApiResult<>& written) {
    if (written) {
      ++successes[what];
    } else if (written.error().conflict()) {
      ++conflicts;
    }
    return static_cast<bool>(written);
  }

  std::map<std::string_view, std::uint64_t> successes;
  std::uint64_t conflicts = 0;
};

}  // namespace autoscaler::scaling
