#pragma once

#include "runners/scale_set/controllers/listeners.h"
#include "runners/scale_set/controllers/rival_watch.h"

namespace autoscaler::runners::scale_set {

// The parts that the controllers, a dry run and the subcommands have in common. Its arguments must
// outlive it.
struct Readers {
  Readers(scaling::Manager& within, const Settings& settings)
      : manager(within),
        inventory(within.loop(), within.kubernetes(), within.settings().namespaces, settings),
        connections(within),
        rivals(within, inventory),
        writer(within.kubernetes(), within.leader_gate()),
        listeners(within, inventory, connections, writer) {}

  scaling::Manager& manager;
  Inventory inventory;
  Connections connections;
  RivalWatch rivals;
  k8s::Writer writer;
  Listeners listeners;
};

}  // namespace autoscaler::runners::scale_set
