#pragma once

#include "runners/lifecycle/source.h"
#include "runners/summerwind/controllers/inventory.h"
#include "runners/summerwind/rules/runner_plan.h"
#include "scaling/targets.h"

namespace autoscaler::runners::summerwind {

// The inventory and the autoscaler's jobs, as the lifecycle reads them. Its arguments must outlive
// it.
class Source final : public RunnerSource {
 public:
  Source(Inventory& inventory, const scaling::TargetDriver& driver)
      : inventory_(inventory), driver_(driver) {}

  std::string_view name() const override { return ""; }
  k8s::Writer::Written store_marks(k8s::Writer* writer, std::shared_ptr<const RunnerPod> pod,
                                   Marks marks, Timestamp now) override;
  StoredPool find_pool(const PoolId& pool) override;
  std::optional<Subject> find_runner(const k8s::ObjectKey& pod) const override;
  bool has_finished(const k8s::Namespace& ns, github::JobId job) const override {
    return driver_.has_finished(ns, job);
  }

  // All of a runner's snapshot that its objects tell.
  RunnerSnapshot read(const k8s::ObjectKey& runner) const;

 private:
  Inventory& inventory_;
  const scaling::TargetDriver& driver_;
};

}  // namespace autoscaler::runners::summerwind
