#pragma once

#include <map>

#include "scaling/hra/pools.h"

namespace autoscaler::scaling::hra {

// Tells `spares` of the jobs that come and start in the pools that ask for spares. It goes by the
// ledgers, so it hears of every replica's deliveries. Its arguments must outlive it.
class Arrivals {
 public:
  Arrivals(Loop& loop, Pools& pools, Spares& spares);

 private:
  struct Seen {
    std::shared_ptr<const Hra> hra;
    std::map<github::JobId, JobState> jobs;
  };

  void on_pool_change(const k8s::ObjectKey& key);

  Loop& loop_;
  const Pools& pools_;
  Spares& spares_;
  std::map<k8s::ObjectKey, Seen> seen_;
};

}  // namespace autoscaler::scaling::hra
