#pragma once

// What a pod's spec says of the nodes that it may get, by its nodeSelector and required affinity.

#include <string>
#include <vector>

#include "common/formats/json.h"

namespace autoscaler::k8s {

// The values that kubernetes.io/os and kubernetes.io/arch may have there, the commonest first. They
// are empty if the spec does not say.
std::vector<std::string> node_systems_of(json::Value pod_spec);
std::vector<std::string> node_architectures_of(json::Value pod_spec);

}  // namespace autoscaler::k8s
