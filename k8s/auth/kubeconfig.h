#pragma once

#include <string>
#include <vector>

#include "k8s/auth/config.h"

namespace autoscaler::k8s {

// Reads one context, or the current one if `context` is empty. Where several files define a name,
// the first wins, and a relative path starts at the file that holds it. It blocks.
Result<Config> load_kubeconfig(const std::vector<std::string>& files, const std::string& context,
                               const Environment& environment);

}  // namespace autoscaler::k8s
