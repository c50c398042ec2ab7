#pragma once

#include "k8s/controller/controller.h"
#include "runners/gitlab_runner/controllers/notes.h"
#include "runners/gitlab_runner/inventory.h"
#include "scaling/manager.h"

namespace autoscaler::runners::gitlab_runner {

// What serving a pool would change, as phrases such as "create a runner". It settles the draft's
// records.
Task<std::vector<std::string>> changes_for(scaling::Manager* manager, Draft* draft);

// For a dry run: notes what would be done for each pool. It never calls GitLab, where even
// verifying a token leaves a trace. Its arguments must outlive it.
class Preview {
 public:
  Preview(scaling::Manager& manager, const Settings& settings, Inventory& inventory, Notes& notes);

 private:
  Task<k8s::StepResult> step(k8s::Kind kind, k8s::ObjectKey key);

  scaling::Manager& manager_;
  const Settings& settings_;
  Inventory& inventory_;
  Notes& notes_;
  std::map<k8s::Kind, k8s::Controller> controllers_;
};

}  // namespace autoscaler::runners::gitlab_runner
