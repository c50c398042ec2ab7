#pragma once

#include <string>
#include <vector>

#include "github/types.h"

namespace autoscaler::github {

// Adds the labels that a runner gives itself when it registers by a token: self-hosted, a system
// and an architecture, each unless `labels` has one. The last two lists are the values that
// kubernetes.io/os and kubernetes.io/arch may have on its node, the likeliest first. It leaves them
// sorted, each once, and returns those that are only a guess.
std::vector<Label> add_platform_labels(std::vector<Label>& labels,
                                       const std::vector<std::string>& node_systems,
                                       const std::vector<std::string>& node_architectures);

}  // namespace autoscaler::github
