#pragma once

#include "scaling/arc_manager.h"
#include "scaling/hra/autoscaler/replica_controller.h"
#include "scaling/hra/autoscaler/undriven_targets.h"

namespace autoscaler::scaling::hra {

// The "autoscaler" controller: everything that turns ledgers, schedules and metrics into replicas.
// ARC's manager does the same, so it waits while that runs. Its arguments must outlive it.
struct Autoscaler {
  Autoscaler(Manager& manager, Cluster& cluster, Pools& pools,
             StatusWriter::Predicate has_ledger_write_due)
      : gate(arc::gate(manager)),
        metrics(manager.loop(), manager.targets(), pools, manager.accounts(), gate,
                manager.settings().sync_period),
        churn(manager.loop()),
        statuses(manager.loop(), cluster, gate, churn, std::move(has_ledger_write_due),
                 manager.writes()),
        places(manager.loop(), cluster, gate, manager.writes()),
        replicas(manager.loop(), {cluster, pools, gate, metrics, manager.budgets(), churn, statuses,
                                  places, manager.settings(), manager.journal(), manager.writes()}),
        undriven(manager, pools, gate) {}

  bool idle() const {
    return !churn.is_high() && replicas.idle() && statuses.idle() && places.idle() &&
           undriven.idle();
  }

  k8s::Gate& gate;
  MetricPoller metrics;
  Churn churn;
  StatusWriter statuses;
  PlacesWriter places;
  ReplicaController replicas;
  UndrivenTargets undriven;
};

}  // namespace autoscaler::scaling::hra
