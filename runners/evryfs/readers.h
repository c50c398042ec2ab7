#pragma once

#include "runners/evryfs/inventory.h"
#include "runners/evryfs/settings.h"
#include "runners/lifecycle/runner_lists.h"
#include "scaling/manager.h"

namespace autoscaler::runners::evryfs {

// The parts that the controllers, a dry run and the subcommands have in common. Its arguments must
// outlive it.
struct Readers {
  Readers(scaling::Manager& within, const Settings& settings)
      : manager(within),
        inventory(within.loop(), within.kubernetes(), within.settings().namespaces),
        access(within.accounts(), within.settings()),
        lists(within.loop(), access, settings.life) {}

  scaling::Manager& manager;
  Inventory inventory;
  Access access;
  RunnerLists lists;
};

}  // namespace autoscaler::runners::evryfs
