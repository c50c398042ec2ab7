#pragma once

#include <optional>
#include <string>
#include <vector>

#include "k8s/object.h"

namespace autoscaler::scaling {

// What a pool's annotations say of how long its jobs may wait.
struct Tuning {
  bool operator==(const Tuning&) const = default;

  std::optional<double> start_at_once;  // A share of its jobs, between 0 and 1.
  std::optional<int> max_spare;
  std::optional<Duration> fallback_after;
};

// The names in `annotations` lack k8s::annotation_prefix. A bad value is ignored, and adds a
// problem.
Tuning read_tuning(const k8s::Labels& annotations, std::vector<std::string>& problems);

}  // namespace autoscaler::scaling
