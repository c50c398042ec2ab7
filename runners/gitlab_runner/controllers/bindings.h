#pragma once

#include "runners/gitlab_runner/controllers/notes.h"
#include "runners/gitlab_runner/controllers/parts.h"

namespace autoscaler::runners::gitlab_runner {

// Gives the manager an account, and its rights where its jobs run, and marks the entries that
// are left without.
k8s::Writer::Written grant_rights(Parts parts, Turn* turn);

// Takes away those that its config no longer needs, once its jobs there have ended.
k8s::Writer::Written prune_rights(Parts parts, Turn* turn);

k8s::Writer::Written withdraw_rights(Parts parts, PoolPtr pool);

}  // namespace autoscaler::runners::gitlab_runner
