#pragma once

#include <string>
#include <vector>

#include "scaling/manager.h"
#include "scaling/rivals.h"
#include "scaling/rules/arc.h"

// ARC's manager, which is the rival of the modules that stand in for its legacy mode.
namespace autoscaler::scaling::arc {

// For the controllers that would fight it.
k8s::Gate& gate(Manager& manager);

// Those that the gate needs.
std::vector<k8s::Permission> gate_permissions(const Settings& settings);

// Reads its Lease once. It blocks on the loop.
Presence look_for_manager(Manager& manager);

// Whether another process of this program is seen to renew its Lease, as one does while it makes
// pods. It blocks on the loop for a few seconds.
bool is_kept_out(Manager& manager);

// Whether an admission webhook of a configuration is ARC's.
bool is_its_webhook(json::Value webhook);

}  // namespace autoscaler::scaling::arc
