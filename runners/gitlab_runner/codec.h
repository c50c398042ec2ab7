#pragma once

#include "common/formats/json_text.h"
#include "runners/gitlab_runner/views.h"

namespace autoscaler::runners::gitlab_runner {

Pool decode_pool(const PoolKind* kind, json::Value object);
ManagerPod decode_manager_pod(json::Value object);
JobPod decode_job_pod(json::Value object);
Binding decode_binding(json::Value object);

// It applies to any version of the pool, but not to a later one of its name.
json::Text status_patch(const Pool& pool, const Status& status);

}  // namespace autoscaler::runners::gitlab_runner
