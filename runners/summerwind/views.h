#pragma once

#include <algorithm>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "github/types.h"
#include "k8s/owned.h"
#include "runners/lifecycle/registration.h"
#include "runners/summerwind/names.h"
#include "scaling/rules/pool_id.h"

// Typed views of the objects that make up runners. The rules include this, so it includes no I/O.
// A runner goes by its pod's key, whichever of its objects exist.
namespace autoscaler::runners::summerwind {

using Hash = Name<struct HashTag>;

using k8s::Owner;

struct Owned : k8s::Owned {
  std::optional<Timestamp> retired;  // When it was asked to unregister.
  Hash hash_label;
};

// What runners are made from.
struct Template {
  bool is_runner_set = false;  // `spec` is then a RunnerSet's, and otherwise a Runner's.
  k8s::Labels labels;
  k8s::Labels annotations;
  std::string spec;  // JSON.
  Hash hash;         // Of its content.
  bool ephemeral = true;
  std::optional<RegistrationScope> registration;
  std::string fault;  // Why no pod can be made from it, or "". Without a fault it has a scope.
};

// A status that was never written has none.
struct Counts {
  int replicas = 0;
  int ready = 0;
  int updated = 0;  // A RunnerReplicaSet has neither of these two.
  int desired = 0;

  bool operator==(const Counts&) const = default;
};

// A RunnerDeployment, a RunnerReplicaSet or a RunnerSet.
struct Workload : Owned {
  Kind kind = kinds::deployment;
  int replicas = 1;
  std::optional<Timestamp> effective_time;
  std::string selector;  // JSON.
  Template source;
  std::optional<Counts> status;
};
using WorkloadPtr = std::shared_ptr<const Workload>;

struct RunnerStatus {
  std::string phase;
  bool ready = false;
  std::string reason;
  std::string message;

  bool operator==(const RunnerStatus&) const = default;
};

struct Runner : Owned {
  // Otherwise it is someone's own, and outlasts its pods.
  bool is_pooled() const { return owner && owner->kind == kinds::replica_set; }

  Template source;
  RunnerStatus status;
};

// ARC made one for each runner of a RunnerSet.
struct StatefulSet : Owned {
  Hash adopted_as;   // Of the template that it was found to match.
  std::string spec;  // JSON; kept only until then.
};

struct Pod : Owned {
  bool is_running() const { return started && !stopped; }

  RunnerStatus status;
  std::optional<RegistrationScope> registration;
  github::RunnerName runner_name;  // Empty if only the runner knows it.
  bool ephemeral = true;
  bool reads_our_secret = false;
  bool has_hooks = false;  // Its jobs run in pods of their own.
  std::chrono::seconds start_delay{};

  // These five are of the runner's container.
  std::optional<Timestamp> started;
  bool stopped = false;
  std::optional<std::chrono::seconds> ran_for;  // Set if it exited with 0.
  std::string ending;                           // How it stopped.
  std::string trouble;                          // What keeps it from starting.

  std::optional<github::RunnerId> id;
  bool refused_removal = false;
  bool unregistered = false;
};

struct TokenSecret : Owned {
  Timestamp renew_at;
};

struct VolumeClaim : Owned {
  k8s::ObjectName holder;  // Its pod's name, without the ordinal.
  k8s::ObjectName volume;  // Empty until it is bound.
};

struct Volume : k8s::Object {
  bool released = false;
  bool retained = false;
};

// The objects of one runner. Any of them may be missing.
struct RunnerObjects {
  bool empty() const { return !runner && !stateful_set && !pod && !secret && claims.empty(); }

  std::shared_ptr<const Runner> runner;
  std::shared_ptr<const StatefulSet> stateful_set;
  std::shared_ptr<const Pod> pod;
  std::shared_ptr<const TokenSecret> secret;
  std::vector<std::shared_ptr<const VolumeClaim>> claims;
};

// The topmost owner of a runner, which may be its own Runner.
using scaling::PoolId;

}  // namespace autoscaler::runners::summerwind
