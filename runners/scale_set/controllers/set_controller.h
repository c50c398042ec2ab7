#pragma once

#include "k8s/controller/controller.h"
#include "runners/scale_set/controllers/parts.h"
#include "runners/scale_set/rules/demand.h"
#include "scaling/budgets/rations.h"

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
  std::optional<scaling::RationedPool> for_budgets(const k8s::ObjectKey& key) const;
  void claim(const Set& set, const SetSnapshot& snapshot, const JobBook& jobs);
  void claim_what_it_has(const Set& set);
  // Returns when it would stall, if no pod came.
  std::optional<Timestamp> follow_supply(const Set& set, SetNote& note,
                                         const SetSnapshot& snapshot);
  k8s::StepResult size(const Set& set, const Hearing& hearing, const RevisionPtr& revision);

  Task<k8s::StepResult> take_apart(SetPtr set);
  k8s::StepResult wait_for(const Set& set, const std::string& what);
  k8s::Writer::Written release_strays(k8s::ObjectKey key, SetPtr set);
  k8s::Writer::Written release(k8s::Resource resource, k8s::ObjectKey key);

  Parts parts_;
  scaling::Rations rations_;
  k8s::Controller controller_;
};

}  // namespace autoscaler::runners::scale_set
