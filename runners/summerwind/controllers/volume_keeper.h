#pragma once

#include <map>

#include "k8s/controller/controller.h"
#include "k8s/controller/writer.h"
#include "runners/summerwind/controllers/tracker.h"

namespace autoscaler::runners::summerwind {

// Passes a RunnerSet's used volumes on to its later runners. A volume's claimRef always names a
// claim of its pool, past or to come, so Kubernetes binds it to no other.
class VolumeKeeper {
 public:
  // All of these must outlive it.
  struct Parts {
    Loop& loop;
    Inventory& inventory;
    Tracker& tracker;
    k8s::Writer& writer;
  };

  VolumeKeeper(Parts parts, k8s::Gate& gate);

  // Reserves a free one for a claim that is about to be made, before a provisioner can step in.
  k8s::Writer::Written offer(VolumeClaim claim);

  // For a runner that its volumes kept from every node. For a while, they then go only to a claim
  // that has found no other.
  void withhold(const RunnerObjects& runner);

 private:
  struct Promise {
    k8s::ObjectKey claim;
    MonoTime ends;
  };

  Task<k8s::StepResult> step(k8s::ObjectKey key);
  // The claim that it is reserved for, if that exists or is about to.
  std::optional<k8s::ObjectKey> taker_of(const Volume& volume) const;
  bool is_withheld(const Volume& volume) const;
  std::set<k8s::ObjectKey> claims_served() const;
  k8s::Writer::Written reserve(Volume volume, k8s::ObjectKey claim, k8s::ObjectName holder);

  Parts parts_;
  std::map<k8s::ObjectKey, Promise> promises_;  // By volume.
  std::map<k8s::ObjectName, MonoTime> withheld_until_;
  k8s::Controller controller_;
};

}  // namespace autoscaler::runners::summerwind
