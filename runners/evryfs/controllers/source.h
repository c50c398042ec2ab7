#pragma once

#include "runners/evryfs/inventory.h"
#include "runners/evryfs/manifests.h"
#include "runners/evryfs/rules/pod_plan.h"
#include "runners/lifecycle/source.h"
#include "scaling/targets.h"

namespace autoscaler::runners::evryfs {

// How the lifecycle reads and marks these pools' pods. Its arguments must outlive it.
class Source final : public RunnerSource {
 public:
  Source(Inventory& inventory, const scaling::TargetDriver& driver)
      : inventory_(inventory), driver_(driver) {}

  std::string_view name() const override { return controller_name.str(); }
  k8s::Writer::Written store_marks(k8s::Writer* writer, std::shared_ptr<const RunnerPod> pod,
                                   Marks marks, Timestamp now) override;
  StoredPool find_pool(const PoolId& pool) override {
    return {&inventory_.pools, inventory_.pools.find(pool.key)};
  }
  std::optional<Subject> find_runner(const k8s::ObjectKey& key) const override;
  bool has_finished(const k8s::Namespace& ns, github::JobId job) const override {
    return driver_.has_finished(ns, job);
  }

 private:
  Inventory& inventory_;
  const scaling::TargetDriver& driver_;
};

}  // namespace autoscaler::runners::evryfs
