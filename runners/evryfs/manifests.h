#pragma once

#include "common/formats/json_text.h"
#include "runners/evryfs/views.h"
#include "runners/lifecycle/tokens.h"

namespace autoscaler::runners::evryfs {

json::Text pod_manifest(const Pool& pool, const k8s::ObjectName& name);

// For a pod that the operator made, or that a restore has left without an owner. It counts as made
// from the pool's present template.
json::Text adoption_patch(const Pool& pool, const Pod& pod);

json::Text pod_marks_patch(const Pod& pod, const Marks& marks, Timestamp now);

// It serves as a patch too.
json::Text secret_manifest(const Pool& pool, const Tokens::Grant& grant);

json::Text status_patch(const Pool& pool, const Status& status);

}  // namespace autoscaler::runners::evryfs
