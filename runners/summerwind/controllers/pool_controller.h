#pragma once

#include "k8s/controller/writer.h"
#include "runners/summerwind/controllers/adopter.h"
#include "runners/summerwind/controllers/field_checker.h"
#include "runners/summerwind/controllers/per_kind.h"

namespace autoscaler::runners::summerwind {

// Decides which runners each pool has. It only orders and dismisses them, in memory, so that no
// slow runner holds up the next decision.
class PoolController {
 public:
  // All of these must outlive it.
  struct Parts {
    Loop& loop;
    Inventory& inventory;
    Tracker& tracker;
    k8s::Writer& writer;
    EventRecorder& events;
    FieldChecker& fields;
    RunnerLists& runner_lists;
    k8s::TerminatingNamespaces& terminating;
  };

  PoolController(Parts parts, k8s::Gate& gate);

 private:
  Task<k8s::StepResult> step(PoolId pool);
  k8s::StepResult next_look(const PoolId& pool, const PoolSnapshot& snapshot);
  void follow_template(const PoolId& pool, const Workload& workload);
  void order(const PoolId& pool, const PoolSnapshot& snapshot, int count);
  int order_for_claims(const PoolId& pool, const PoolSnapshot& snapshot, int count);
  void dismiss(const PoolId& pool, const PoolSnapshot& snapshot, std::vector<Dismissal> dismissals);
  bool knows_who_is_busy(const PoolId& pool, const PoolSnapshot& snapshot);

  k8s::Writer::Written hold(PoolSnapshot snapshot);
  k8s::Writer::Written add_replica_set(PoolId pool, WorkloadPtr deployment, int replicas);
  k8s::Writer::Written compare_stateful_sets(PoolSnapshot snapshot);

  Parts parts_;
  Adopter adopter_;
  PerKind controllers_;
};

}  // namespace autoscaler::runners::summerwind
