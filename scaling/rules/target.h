#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "github/types.h"
#include "k8s/object.h"
#include "scaling/rules/shares.h"

// Something with runners and a count, which an autoscaler of another kind can drive.
namespace autoscaler::scaling {

using TargetRef = k8s::ObjectRef;

// What a target tells of itself.
struct Target : k8s::Object {
  k8s::Labels object_labels;
  std::optional<Ceiling> ceiling;  // Its own, which it has only while no autoscaler drives it.
  std::string verdict;             // On its health, as it is stored.
  std::optional<int> replicas;
  int runners = 0;               // By its status.
  std::string replicas_manager;  // Who set them, if that is on record and was not this program.
  std::optional<Timestamp> effective_time;
  bool ephemeral = true;
  bool pods_were_ours = false;   // This program has made them, and has not handed them back.
  bool count_is_heeded = false;  // Its status shows that whatever makes them has seen `replicas`.
  // These are as the user wrote them; routing gives them meaning.
  std::string enterprise;
  std::string organization;
  std::string repository;
  std::string group;
  std::vector<std::string> labels;
  // Those that its pods' nodes may have, the commonest first. They are empty if it does not say.
  std::vector<std::string> node_systems;
  std::vector<std::string> node_architectures;
  bool names_its_runners = false;  // It sets RUNNER_NAME, so a runner's name may not be its pod's.
  std::string pod_name_pattern;    // With '?' for each random character.
};

// What a runner's pod, or another object that stands for it, shows of it.
struct RunnerState {
  k8s::ObjectName name;
  bool stopped = false;
  bool refused_removal = false;  // GitHub would not unregister it, because it has a job.
  std::string trouble;           // What keeps its pod from running, if anything does.
};

// A job that a runner is known to have.
struct RunningJob {
  github::JobId id;
  std::string name;  // Such as "acme/app#123".

  bool operator==(const RunningJob&) const = default;
};

// What a target is told of the jobs behind its count.
struct Load {
  struct Demand {
    int minimum = 0;
    int replicas = 0;  // Its count, less those that only the scale-down delay keeps.
  };

  std::vector<github::JobId> waiting;  // Those that have a place, and wait for a runner.
  std::multimap<github::RunnerName, github::JobId> running;
  std::optional<Demand> demand;  // Set if it hears of every job as it comes.
  // The count that an autoscaler in this process has settled on, whatever the target now says.
  std::optional<int> replicas;
  bool is_scaled_here = false;  // There is such an autoscaler, though it may not have begun.
  bool is_budgeted = false;
  std::optional<int> last_replicas;  // The count that was last stored for it, by any process.
};

}  // namespace autoscaler::scaling
