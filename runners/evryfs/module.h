#pragma once

#include <memory>

#include "runners/evryfs/settings.h"
#include "scaling/module.h"
#include "scaling/module_type.h"

namespace autoscaler::runners::evryfs {

scaling::ModuleType module_type();

// GithubActionRunners, in the place of evryfs's operator. It offers them as targets too. `manager`
// must outlive it.
class EvryfsModule final : public scaling::Module {
 public:
  EvryfsModule(scaling::Manager& manager, Settings settings);
  ~EvryfsModule() override;
  EvryfsModule(const EvryfsModule&) = delete;
  EvryfsModule& operator=(const EvryfsModule&) = delete;

  std::vector<k8s::Definition> definitions() const override;
  std::vector<k8s::Permission> permissions(const k8s::Namespace& ns) const override;
  void start() override;
  Task<> watch() override;
  std::string problem() const override;
  std::vector<scaling::PoolReport> pools() const override;
  std::vector<std::string> notices() const override;
  void count(scaling::Census& census) const override;
  Task<> survey(k8s::NamespaceSet where, scaling::Census* census) override;
  void collect(scaling::Metrics& metrics) const override;
  void examine(scaling::Checkup& checkup) override;
  void explain(scaling::Explanation& explanation) override;
  void hand_back(scaling::Handback& handback) override;

 private:
  struct State;

  void on_pool_change(const k8s::ObjectKey& key);

  scaling::Manager& manager_;
  Settings settings_;
  std::unique_ptr<State> state_;
};

}  // namespace autoscaler::runners::evryfs
