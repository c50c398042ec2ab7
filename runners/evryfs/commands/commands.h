#pragma once

// What evryfs's pools add to the subcommands. These block on the loop.

#include "runners/evryfs/readers.h"

namespace autoscaler::runners::evryfs {

void check_pools(Readers& readers, scaling::Checkup& checkup);
void explain_job(Readers& readers, scaling::Explanation& explanation);
void hand_back_pools(Readers& readers, scaling::Handback& handback);

}  // namespace autoscaler::runners::evryfs
