#pragma once

#include <map>
#include <optional>

#include "k8s/controller/controller.h"
#include "k8s/leadership/gate.h"
#include "scaling/budgets/budgets.h"
#include "scaling/hra/cluster.h"
#include "scaling/hra/rules/pacer.h"
#include "scaling/reports/write_counts.h"

namespace autoscaler::scaling::hra {

// Writes each pool's share of its budget to its HRA, where every replica's ledger finds it. Its
// arguments must outlive it.
class PlacesWriter {
 public:
  PlacesWriter(Loop& loop, Cluster& cluster, k8s::Gate& gate, WriteCounts& writes);

  // Without a share, the annotations are removed.
  void set(const Hra& hra, const std::optional<Ceiling>& share);

  bool idle() const { return unsaved_.empty(); }

 private:
  Task<k8s::StepResult> step(k8s::ObjectKey key);

  Loop& loop_;
  Cluster& cluster_;
  k8s::Gate& gate_;
  WriteCounts& writes_;
  std::map<k8s::ObjectKey, std::optional<Ceiling>> unsaved_;
  std::map<k8s::ObjectKey, Pacer> pacers_;
  k8s::Controller controller_;
};

}  // namespace autoscaler::scaling::hra
