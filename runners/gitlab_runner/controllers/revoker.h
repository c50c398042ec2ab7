#pragma once

#include "k8s/controller/controller.h"
#include "runners/gitlab_runner/controllers/parts.h"

namespace autoscaler::runners::gitlab_runner {

// Deletes the managers' RoleBindings in namespaces that --allowed-build-namespaces does not list.
// It goes by the bindings alone, since a tenant can break or orphan a pool.
class Revoker {
 public:
  explicit Revoker(Parts parts);

 private:
  bool is_refused(const Binding& binding) const;
  Task<k8s::StepResult> step(k8s::ObjectKey key);

  Parts parts_;
  std::map<k8s::ObjectKey, MonoTime> first_seen_;
  k8s::Controller controller_;
};

}  // namespace autoscaler::runners::gitlab_runner
