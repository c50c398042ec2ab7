#pragma once

#include "k8s/controller/writer.h"
#include "runners/summerwind/controllers/inventory.h"

namespace autoscaler::runners::summerwind {

// Gives a pool back the objects that have lost their owners, as in a restore from a backup. Its
// plans then count them, and remove those that are too many.
class Adopter {
 public:
  // All of these must outlive it.
  struct Parts {
    Loop& loop;
    Inventory& inventory;
    k8s::Writer& writer;
  };

  explicit Adopter(Parts parts) : parts_(parts) {}

  // It goes on past one that is refused, and then fails.
  k8s::Writer::Written adopt_for(PoolId pool);

 private:
  k8s::Writer::Written adopt(WorkloadPtr pool, k8s::ObjectRef orphan);
  template <typename View>
  k8s::Writer::Written adopt_set(WorkloadPtr pool, k8s::Store<View>* store, k8s::ObjectKey key);
  k8s::Writer::Written adopt_runner(WorkloadPtr pool, k8s::ObjectKey key);
  k8s::Writer::Written adopt_pod(WorkloadPtr pool, k8s::ObjectKey key);
  // The set whose template has that hash, else any; null if the pool has none yet.
  WorkloadPtr set_for(const WorkloadPtr& pool, const Hash& hash) const;

  Parts parts_;
};

}  // namespace autoscaler::runners::summerwind
