#pragma once

#include <memory>

#include "runners/lifecycle/pod.h"
#include "runners/lifecycle/rules/readings.h"
#include "runners/lifecycle/settings.h"
#include "scaling/rules/target.h"

// All that is known of one runner, and whether it has a job.
namespace autoscaler::runners {

// What a runner's kind tells of it.
struct Subject {
  std::shared_ptr<const RunnerPod> pod;
  std::optional<k8s::ObjectRef> pool;
  // Its owner exists. A pod can claim any scope and name, so GitHub is asked nothing without that.
  bool is_owned = false;
  std::optional<Timestamp> leaving_since;  // When it was told to go, by us or by a deletion.
  bool is_deleted = false;                 // It goes because its pool is being deleted.
  bool has_successor = false;              // The next pod will register under the same name.
  std::optional<scaling::RunningJob> job;  // By a ledger, or a job's message.
};

struct Life : Subject {
  bool can_ask() const { return is_owned && pod->registration && !pod->runner_name.empty(); }

  bool may_be_registered() const { return pod->is_bound() || pod->issued_id; }
  std::optional<github::RunnerId> known_id() const { return marks.id ? marks.id : pod->issued_id; }

  Marks marks;                   // They may be ahead of those on the pod.
  bool job_is_finished = false;  // The one in the marks.
  bool is_refused = false;       // Its namespace may not have it.
  bool protects = false;
  bool node_is_draining = false;
  // What GitHub lists under its name may be another pod's, from before or after it.
  bool has_namesake = false;

  Readings readings;  // Since it was bound, or since a job on it began or ended.
  // Since it was told to go, or stopped, or GitHub's answer to its removal was a 404.
  Readings fresh;
  bool removal_met_nothing = false;
  bool removal_failed = false;
};

// Also true of a pod that is past its grace period, on a node that does not answer.
bool has_stopped(const RunnerPod& pod, Timestamp now);
inline constexpr std::chrono::seconds node_patience = 1min;

// As of the last list. Such a runner is about to register, and may then take a job at once.
bool has_just_started(const Life& life, const LifeSettings& settings);

// Whether a job may be on it. Any sign is believed, and an ephemeral runner's stands until its job
// is known to be over.
bool is_busy(const Life& life);

// The marks that it should have now.
Marks marks_for(const Life& life, const LifeSettings& settings, Timestamp now);

}  // namespace autoscaler::runners
