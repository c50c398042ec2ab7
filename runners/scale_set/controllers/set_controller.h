#pragma once

#include "k8s/controller/controller.h"
#include "runners/scale_set/controllers/parts.h"

namespace autoscaler::runners::scale_set {

// Has each set listened to, decides how many runners it needs, and takes it apart once it is
// deleted. It never waits for GitHub.
class SetController {
 public:
  SetController(Parts parts, k8s::Gate& gate);

 private:
  using Warnings = std::vector<std::pair<Reason, std::string>>;

  Task<k8s::StepResult> step(k8s::ObjectKey key);
  void forget(const k8s::ObjectKey& key);
  Warnings warnings_for(const Set& set) const;
  void tell(const Set& set, const Warnings& warnings);

  Task<k8s::StepResult> add_revision(SetPtr set, Version version);
  k8s::StepResult size(const Set& set, const Hearing& hearing, const RevisionPtr& revision);

  Task<k8s::StepResult> take_apart(SetPtr set);
  k8s::StepResult wait_for(const Set& set, const std::string& what);
  k8s::Writer::Written release_strays(k8s::ObjectKey key, SetPtr set);
  k8s::Writer::Written release(k8s::Resource resource, k8s::ObjectKey key);

  Parts parts_;
  k8s::Controller controller_;
};

}  // namespace autoscaler::runners::scale_set
