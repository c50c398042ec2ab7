#pragma once

#include "runners/scale_set/settings.h"
#include "scaling/manager.h"
#include "scaling/module_type.h"

namespace autoscaler::runners::scale_set {

struct Readers;
struct Controllers;

scaling::ModuleType module_type();

// AutoscalingRunnerSets, in the place of ARC's controller and its listener pods. `manager` must
// outlive it.
class ScaleSetModule final : public scaling::Module {
 public:
  ScaleSetModule(scaling::Manager& manager, Settings settings);
  ~ScaleSetModule() override;
  ScaleSetModule(const ScaleSetModule&) = delete;
  ScaleSetModule& operator=(const ScaleSetModule&) = delete;

  std::vector<k8s::Definition> definitions() const override;
  std::vector<k8s::Permission> permissions(const k8s::Namespace& ns) const override;

  void start() override;
  Task<> watch() override;
  std::string problem() const override;
  Task<> wind_down() override;

  std::vector<scaling::PoolReport> pools() const override;
  std::vector<std::string> notices() const override;
  void count(scaling::Census& census) const override;
  Task<> survey(k8s::NamespaceSet where, scaling::Census* census) override;
  void collect(scaling::Metrics& metrics) const override;

  void examine(scaling::Checkup& checkup) override;
  void explain(scaling::Explanation& explanation) override;
  void hand_back(scaling::Handback& handback) override;

 private:
  scaling::Manager& manager_;
  Settings settings_;
  std::unique_ptr<Readers> readers_;
  std::unique_ptr<Controllers> controllers_;  // Null in a dry run.
};

}  // namespace autoscaler::runners::scale_set
