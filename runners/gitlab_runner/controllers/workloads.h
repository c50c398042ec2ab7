#pragma once

#include "runners/gitlab_runner/controllers/notes.h"
#include "runners/gitlab_runner/controllers/parts.h"

namespace autoscaler::runners::gitlab_runner {

// Makes the manager's Deployment, and replaces its pod when the pool wants another. No job is
// killed by that.
k8s::Writer::Written run_manager(Parts parts, Turn* turn);

// Tells the manager to finish its jobs and exit.
k8s::Writer::Written stop_manager(Parts parts, PoolPtr pool);

}  // namespace autoscaler::runners::gitlab_runner
