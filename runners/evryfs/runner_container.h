#pragma once

#include "common/formats/json.h"
#include "runners/evryfs/views.h"

namespace autoscaler::runners::evryfs {

// Nothing says which container is the runner, so it is the one that reads the pool's token.
RunnerContainer find_runner(json::Value pod_spec, const k8s::ObjectName& pool);

}  // namespace autoscaler::runners::evryfs
