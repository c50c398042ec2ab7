#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "runners/summerwind/settings.h"
#include "runners/summerwind/views.h"

// The next step in one runner's life.
namespace autoscaler::runners::summerwind {

struct RunnerSnapshot : RunnerObjects {
  // Whether it has been told to go, by us or by a deletion.
  bool is_leaving() const;

  // Of its Runner or RunnerSet, if that exists. A pod can claim any owner, scope and name, so
  // nothing is asked of GitHub for a pod without one.
  std::shared_ptr<const Template> source;

  bool is_ordered = false;    // Its pool has asked for it, and it does not exist yet.
  bool is_dismissed = false;  // Its pool has chosen it to go.
  bool has_job = false;       // These two go by the ledger.
  bool had_job = false;
  std::optional<Sighting> sighting;
};

enum class Action : std::uint8_t {
  wait,
  start,  // Makes whatever is missing, up to the pod.
  renew_token,
  hold_runner,  // These two add finalizers.
  hold_pod,
  mirror_status,
  look_for_it,
  record_id,
  report_stuck,
  give_up_on_registration,
  retire,
  unregister,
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

// When a started pod that GitHub does not list counts as never going to register.
Timestamp registration_deadline(const Pod& pod, const Settings& settings);

}  // namespace autoscaler::runners::summerwind
