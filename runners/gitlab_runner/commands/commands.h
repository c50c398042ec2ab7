#pragma once

// What GitLab's pools add to the subcommands. These block on the loop.

#include "runners/gitlab_runner/inventory.h"
#include "scaling/manager.h"

namespace autoscaler::runners::gitlab_runner {

void check_pools(scaling::Manager& manager, const Settings& settings, Inventory& inventory,
                 scaling::Checkup& checkup);
void hand_back_pools(scaling::Manager& manager, const Settings& settings, Inventory& inventory,
                     scaling::Handback& handback);

}  // namespace autoscaler::runners::gitlab_runner
