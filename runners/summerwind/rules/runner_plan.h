#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "runners/lifecycle/rules/standing.h"
#include "runners/summerwind/settings.h"
#include "runners/summerwind/views.h"

// The next step in one runner's life.
namespace autoscaler::runners::summerwind {

struct RunnerSnapshot : RunnerObjects {
  // When it was told to go, by us or by a deletion.
  std::optional<Timestamp> leaving_since() const;
  // Whether its pod is one that we look after. Anyone can put a runner's label on a pod.
  bool is_ours() const;

  // Of its Runner or RunnerSet, if that exists. A pod can claim any owner, scope and name, so
  // nothing is asked of GitHub for a pod without one.
  std::shared_ptr<const Template> source;

  bool is_ordered = false;    // Its pool has asked for it, and it does not exist yet.
  bool is_dismissed = false;  // Its pool has chosen it to go.
  bool pool_is_deleted = false;
  Standing standing;
};

enum class Action : std::uint8_t {
  wait,
  start,  // Makes whatever is missing, up to the pod.
  renew_token,
  adopt_pod,
  give_up_volumes,
  hold_runner,  // These two add finalizers.
  hold_pod,
  mirror_status,
  mark_claims,
  retire,
  delete_owner,  // Its Runner or StatefulSet.
  delete_pod,
  release_pod,
  force_pod,
  delete_secret,
  release_claims,
  release_runner,
  forget,
};

struct RunnerPlan {
  Action action = Action::wait;
  std::optional<Timestamp> changes_at;  // When time alone could give another plan.
};

RunnerPlan plan_runner(const RunnerSnapshot& snapshot, const Settings& settings, Timestamp now);

// Whether its claims should outlast it, and whether one of them has yet to say so or to unsay it.
bool retains_claims(const RunnerSnapshot& snapshot);
bool needs_marking(const VolumeClaim& claim, const RunnerSnapshot& snapshot);

}  // namespace autoscaler::runners::summerwind
