#pragma once

#include "k8s/cache/namespaces.h"
#include "k8s/controller/events.h"
#include "runners/gitlab_runner/controllers/notes.h"
#include "scaling/reports/metrics.h"

namespace autoscaler::runners::gitlab_runner {

// Tells a pool's story in the log, in Events on the pool, and in counts. Its arguments must outlive
// it.
class EventRecorder {
 public:
  EventRecorder(Loop& loop, k8s::Client& client, const k8s::TerminatingNamespaces& terminating);

  void record(const Pool& pool, Reason reason, const std::string& message);
  // Records those of the note's problems that are new, or whose Event is about to expire.
  void tell_problems(const Pool& pool, Note& note);

  const scaling::Metrics::Tally& counts() const { return counts_; }

 private:
  Loop& loop_;
  const k8s::TerminatingNamespaces& terminating_;
  k8s::EventRecorder events_;
  scaling::Metrics::Tally counts_;
};

}  // namespace autoscaler::runners::gitlab_runner
