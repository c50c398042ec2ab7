#pragma once

// What we read of each object. The rules include this, so it includes no I/O.

#include <memory>

#include "k8s/condition.h"
#include "runners/evryfs/names.h"
#include "runners/lifecycle/pod.h"

namespace autoscaler::runners::evryfs {

// What a pod's spec tells of its runner, going by the variables of the images in use.
struct RunnerContainer {
  std::string name;
  github::GroupName group;
  std::vector<std::string> labels;
  bool is_ephemeral = false;
  bool is_named_after_pod = false;  // By a variable, which every image heeds.
  std::string misnamed_by;          // Why its runner would not have its pod's name, or "".
};

struct Status {
  bool operator==(const Status&) const = default;

  std::optional<int> size;
  std::vector<k8s::Condition> conditions;
};

// A GithubActionRunner.
struct Pool : PoolObject {
  k8s::ObjectKey secret() const {
    return {key.ns, k8s::ObjectName(key.name.str() + secret_suffix)};
  }

  k8s::Labels labels;
  std::string fault;                  // If set, it gets no pod.
  std::vector<std::string> problems;  // Settings that count as their defaults.
  std::optional<RegistrationScope> registration;
  int min_runners = 1;
  int max_runners = 1;
  Duration period = 1min;
  Duration min_ttl{};
  bool newest_leave_first = false;
  std::optional<int> replicas;  // As an HRA last stored them.

  std::string pod_template;  // JSON.
  Hash hash;                 // Of that and the scope.
  RunnerContainer runner;
  std::vector<std::string> node_systems;
  std::vector<std::string> node_architectures;
  Status status;
};
using PoolPtr = std::shared_ptr<const Pool>;

struct Pod : RunnerPod {
  k8s::ObjectKey pool;  // By its label.
  // From its origin, which it lacks until we have made or adopted it.
  std::optional<Hash> hash;
  // A restarted runner registers anew, so what was stored before that is not of it.
  bool has_stale_marks = false;
  // Its runner has exited since its origin, and left its files behind.
  bool has_run_before = false;
  bool is_evicted = false;
};
using PodPtr = std::shared_ptr<const Pod>;

// Its Secret, without the token.
struct TokenSecret : k8s::Owned {
  bool has_token = false;
  std::string scope;
  Timestamp renew_at;
  Timestamp expires;
};

}  // namespace autoscaler::runners::evryfs
