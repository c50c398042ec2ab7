#pragma once

#include <memory>

#include "runners/summerwind/settings.h"
#include "scaling/manager.h"
#include "scaling/module_type.h"

namespace autoscaler::runners::summerwind {

scaling::ModuleType module_type();

// RunnerDeployments, RunnerSets and Runners. It offers the first two as targets and, with the
// controller "runners", makes the pods of all three. `manager` must outlive it.
class SummerwindModule final : public scaling::Module {
 public:
  SummerwindModule(scaling::Manager& manager, Settings settings);
  ~SummerwindModule() override;
  SummerwindModule(const SummerwindModule&) = delete;
  SummerwindModule& operator=(const SummerwindModule&) = delete;

  std::vector<k8s::Definition> definitions() const override;
  std::vector<k8s::Permission> permissions(const k8s::Namespace& ns) const override;
  void start() override;
  std::vector<scaling::PoolReport> pools() const override;
  void count(scaling::Census& census) const override;
  Task<> survey(k8s::NamespaceSet where, scaling::Census* census) override;
  void collect(scaling::Metrics& metrics) const override;
  void examine(scaling::Checkup& checkup) override;
  void hand_back(scaling::Handback& handback) override;

 private:
  struct Controllers;

  bool makes_runners() const;

  scaling::Manager& manager_;
  Settings settings_;
  std::unique_ptr<Controllers> controllers_;
};

}  // namespace autoscaler::runners::summerwind
