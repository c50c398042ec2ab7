#pragma once

#include <string>
#include <vector>

#include "scaling/manager.h"
#include "scaling/rules/arc.h"

// ARC's manager, which is the rival of the modules that stand in for its legacy mode.
namespace autoscaler::scaling::arc {

// For the controllers that would fight it.
inline k8s::Gate& gate(Manager& manager) {
  return manager.gate_against(name, manager.settings().arc_lease);
}

// Those that the gate needs.
std::vector<k8s::Permission> gate_permissions(const Settings& settings);

struct Presence {
  std::string sign;        // Why it counts as being at work, or "".
  bool forbidden = false;  // Its Lease may not be read, so nothing is known.
};

// Reads its Lease once. It blocks on the loop.
Presence look_for_manager(Manager& manager);

}  // namespace autoscaler::scaling::arc
