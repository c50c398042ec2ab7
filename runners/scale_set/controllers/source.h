#pragma once

#include "runners/lifecycle/source.h"
#include "runners/scale_set/controllers/inventory.h"
#include "runners/scale_set/controllers/notes.h"
#include "runners/scale_set/controllers/rival_watch.h"

namespace autoscaler::runners::scale_set {

// The lifecycle knows a job by a number, which a set's messages lack. A runner has only one job, so
// its own name stands for that. The number is never stored.
github::JobId job_on(const k8s::ObjectKey& runner);

// Scale sets' runners as the lifecycle sees them. Its arguments must outlive it.
class Source final : public RunnerSource {
 public:
  Source(Inventory& inventory, const RivalWatch& rivals, Notes& notes)
      : inventory_(inventory), rivals_(rivals), notes_(notes) {}

  std::string_view name() const override { return controller_name.str(); }
  k8s::Writer::Written store_marks(k8s::Writer* writer, std::shared_ptr<const RunnerPod> pod,
                                   Marks marks, Timestamp now) override;
  StoredPool find_pool(const PoolId& pool) override;
  std::optional<Subject> find_runner(const k8s::ObjectKey& key) const override;
  bool has_finished(const k8s::Namespace& /*ns*/, github::JobId job) const override {
    return notes_.finished.contains(job);
  }

 private:
  k8s::Writer::Written write_marks(k8s::Writer* writer, RunnerPod pod, Marks marks, Timestamp now);

  Inventory& inventory_;
  const RivalWatch& rivals_;
  Notes& notes_;
  std::set<k8s::Namespace> unpatchable_;  // ARC's role lets nobody patch pods.
};

}  // namespace autoscaler::runners::scale_set
