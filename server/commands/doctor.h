#pragma once

#include <vector>

#include "server/commands/invocation.h"

// What `doctor` checks for every kind of pool.
namespace autoscaler::server {

using scaling::Checkup;

// Connects and reads the pools on the way, and returns whether it could.
bool check_cluster(Invocation& invocation, Checkup& checkup);

// `pools` is empty if they could not be read.
void check_github(Invocation& invocation, const std::vector<scaling::PoolReport>& pools,
                  Checkup& checkup);

}  // namespace autoscaler::server
