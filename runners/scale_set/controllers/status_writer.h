#pragma once

#include "k8s/controller/controller.h"
#include "runners/scale_set/controllers/parts.h"

namespace autoscaler::runners::scale_set {

// Keeps what `kubectl get` shows true, and removes the revisions that have no more use. Changes are
// gathered for a moment, so that a burst costs few writes.
class StatusWriter {
 public:
  StatusWriter(Parts parts, k8s::Gate& gate);

 private:
  using DueTimes = std::map<k8s::ObjectKey, MonoTime>;

  // When to come back, or nothing once `delay` has passed since the first change.
  std::optional<k8s::StepResult> gather(DueTimes& times, const k8s::ObjectKey& key,
                                        Duration delay) const;
  RunnerCounts count(const std::set<k8s::ObjectKey>& runners) const;

  Task<k8s::StepResult> write_set(k8s::ObjectKey key);
  Task<k8s::StepResult> write_revision(k8s::ObjectKey key);
  Task<k8s::StepResult> write_runner(k8s::ObjectKey key);

  Parts parts_;
  DueTimes sets_due_;
  DueTimes revisions_due_;
  DueTimes runners_due_;
  k8s::Controller sets_;
  k8s::Controller revisions_;
  k8s::Controller runners_;
};

}  // namespace autoscaler::runners::scale_set
