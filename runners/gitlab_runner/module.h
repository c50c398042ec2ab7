#pragma once

#include <memory>

#include "runners/gitlab_runner/settings.h"
#include "scaling/module.h"
#include "scaling/module_type.h"

namespace autoscaler::runners::gitlab_runner {

scaling::ModuleType module_type();

// GitLab's Runners and MultiRunners, in the place of alekc's operator. `manager` must outlive it.
class GitLabModule final : public scaling::Module {
 public:
  GitLabModule(scaling::Manager& manager, Settings settings);
  ~GitLabModule() override;
  GitLabModule(const GitLabModule&) = delete;
  GitLabModule& operator=(const GitLabModule&) = delete;

  std::vector<k8s::Definition> definitions() const override;
  std::vector<k8s::Permission> permissions(const k8s::Namespace& ns) const override;
  void start() override;
  Task<> watch() override;
  std::string problem() const override;
  bool idle() const override;
  void begin_shutdown() override;
  Task<> wind_down() override;
  std::vector<scaling::PoolReport> pools() const override;
  std::vector<std::string> notices() const override;
  void count(scaling::Census& census) const override;
  Task<> survey(k8s::NamespaceSet where, scaling::Census* census) override;
  void collect(scaling::Metrics& metrics) const override;
  void examine(scaling::Checkup& checkup) override;
  void search(scaling::TagSearch& search) override;
  void hand_back(scaling::Handback& handback) override;

 private:
  struct State;

  scaling::Manager& manager_;
  Settings settings_;
  std::unique_ptr<State> state_;
};

}  // namespace autoscaler::runners::gitlab_runner
