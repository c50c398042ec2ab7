#pragma once

#include <string>
#include <vector>

#include "bench/replay.h"

namespace autoscaler::bench {

// An SVG of share against idle minutes, with a line through each list of scores.
std::string plot_scores(const std::vector<Score>& rule, const std::vector<Score>& fixed);

}  // namespace autoscaler::bench
