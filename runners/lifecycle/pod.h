#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "common/time.h"
#include "github/types.h"
#include "k8s/owned.h"
#include "runners/lifecycle/registration.h"
#include "scaling/rules/shares.h"

// What the lifecycle reads of any kind's objects. The rules include this, so it includes no I/O.
namespace autoscaler::runners {

using Hash = Name<struct HashTag>;  // Of a template.

struct Retirable : k8s::Owned {
  std::optional<Timestamp> retired;  // When it was asked to unregister.
};

// What we store on a runner's pod, so that a restart finds it.
struct Marks {
  std::optional<github::RunnerId> id;
  // The first sign of a job. An ephemeral runner keeps it for good.
  std::optional<Timestamp> busy_since;
  std::optional<github::JobId> job;
  std::optional<Timestamp> job_ended;  // When an ephemeral runner's job was known to be over.
  bool waits_for_job = false;          // It is to leave, and is busy.
  bool unregistered = false;
  bool is_protected = false;
  std::string job_name;  // For people, while it is protected.

  bool operator==(const Marks&) const = default;
};

struct RunnerPod : Retirable {
  bool is_bound() const { return bound.has_value(); }

  // Its kind reads these from the pod's spec.
  std::optional<RegistrationScope> registration;
  github::GroupName group;
  github::RunnerName runner_name;  // Empty if only the runner knows it.
  // Of one that was registered just in time, before its pod was made. Unlike the id in the marks,
  // it is no sign that the runner has been online.
  std::optional<github::RunnerId> issued_id;
  bool name_is_unsure = false;  // Its image may choose another.
  bool ephemeral = true;
  std::chrono::seconds start_delay{};

  k8s::ObjectName node;
  std::optional<Timestamp> bound;
  std::string trouble;  // What keeps it from starting.
  // As opposed to being slow, when any of its containers may be running.
  bool cannot_start = false;
  bool lacks_room = false;  // It would be scheduled if other pods made way.

  // These are of the runner's container. A kubelet may report its start minutes late.
  std::optional<Timestamp> started;
  bool stopped = false;
  std::optional<Timestamp> exited;  // Set if it exited with 0.
  std::string ending;               // Which container ended the pod, and how.

  // Where the kubelet starts the runner again, it registers anew each time, under another id.
  bool may_restart = false;
  int restarts = 0;
  int exits = 0;      // One more while it waits for that.
  std::string crash;  // How it last exited, unless that was with 0.

  std::string dead_sidecar;  // The same for another container that the runner needs.
  std::string disruption;    // Why Kubernetes is stopping the pod, if it says.

  Marks marks;
  // The labels and annotations of protection that its template sets, which are not ours to change.
  std::vector<std::string_view> own_protection;
};

// A registration that has outlasted its pod, and that GitHub would not yet remove.
struct Leftover {
  k8s::Uid pod;
  RegistrationScope registration;
  github::RunnerName name;
  std::optional<github::RunnerId> id;
  Timestamp since;
};

// The topmost owner of some runners.
struct PoolObject : Retirable {
  bool protects = true;
  std::vector<Leftover> leftovers;
  std::optional<scaling::Ceiling> ceiling;  // From its budgets, unless an autoscaler drives it.
  std::string verdict;                      // On its health, as it is stored.
};

}  // namespace autoscaler::runners
