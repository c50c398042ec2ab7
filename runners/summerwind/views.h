#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "github/types.h"
#include "runners/lifecycle/jit_profile.h"
#include "runners/lifecycle/pod.h"
#include "runners/summerwind/names.h"
#include "scaling/rules/pool_id.h"

// Typed views of the objects that make up runners. The rules include this, so it includes no I/O.
// A runner goes by its pod's key, whichever of its objects exist.
namespace autoscaler::runners::summerwind {

using k8s::Owner;

using k8s::Owned;

// Whether a RunnerSet's claims outlast their runners, and the set.
struct Retention {
  bool when_scaled = false;
  bool when_deleted = false;
};

// Every Runner of a pool repeats its template, which may be large.
using SharedText = std::shared_ptr<const std::string>;

// It also settles whose conventions the runner's image follows: ARC's, or GitHub's.
enum class Registers : std::uint8_t { by_token, just_in_time };

// What runners are made from.
struct Template {
  k8s::Labels annotations() const {
    k8s::Labels copy;
    for (const auto& [name, value] : shared_annotations) {
      copy.emplace(name, *value);
    }
    return copy;
  }

  bool is_runner_set = false;  // `spec` is then a RunnerSet's, and otherwise a Runner's.
  k8s::Labels labels;
  std::map<std::string, SharedText> shared_annotations;
  SharedText spec;  // JSON.
  Hash hash;        // Of its content.
  bool ephemeral = true;
  Registers registers = Registers::by_token;
  Retention retention;
  std::optional<RegistrationScope> registration;
  github::GroupName group;
  std::string fault;  // Why no pod can be made from it, or "". Without a fault it has a scope.
};

// For an object that a pool has made, and whose owner reference has gone, as after a restore.
struct Adoptable {
  std::optional<scaling::PoolId> lost_pool;  // By its labels. Absent while it has an owner.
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
struct Workload : PoolObject, Adoptable {
  // An admission policy may have edited a set's template, so its label counts too.
  bool is_made_from(const Hash& hash) const {
    return source.hash == hash || (kind == kinds::replica_set && hash_label == hash);
  }

  Kind kind = kinds::deployment;
  Hash hash_label;
  std::optional<int> replicas;
  std::optional<Timestamp> replicas_set_by_another;  // When, unless it was by this program.
  std::optional<Timestamp> effective_time;
  std::string selector;  // JSON.
  Template source;
  std::vector<std::string> stray_fields;  // Unknown ones outside the template's spec.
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

struct Runner : PoolObject, Adoptable {
  // Otherwise it is someone's own, and outlasts its pods.
  bool is_pooled() const { return owner && owner->kind == kinds::replica_set; }

  Hash hash_label;
  Template source;
  RunnerStatus status;
};

// ARC made one for each runner of a RunnerSet.
struct StatefulSet : Retirable, Adoptable {
  Hash adopted_as;   // Of the template that it was found to match.
  std::string spec;  // JSON; kept only until then.
};

struct Pod : RunnerPod, Adoptable {
  Hash hash_label;
  RunnerStatus status;
  bool lost_its_runner = false;  // It was made for a Runner, and has no owner.
  bool reads_our_secret = false;
  bool has_hooks = false;  // Its jobs run in pods of their own.
};

struct TokenSecret : Owned {
  Timestamp renew_at;
  std::optional<Issued> issued;  // If it holds a just-in-time config instead.
};

// What a claim asks for, or what a volume offers.
struct Storage {
  std::optional<std::string> storage_class;  // Absent from a claim that takes the default.
  std::string volume_mode;
  std::set<std::string> access_modes;
  long double bytes = 0;
};

struct VolumeClaim : Owned {
  Storage storage;
  bool awaits_a_volume = false;  // None is named for it, or being provisioned.
  k8s::ObjectName holder;        // Its pod's name, without the ordinal.
  k8s::ObjectName volume;        // Empty until it is bound.
  k8s::ObjectName retained_for;  // Empty if it goes with its runner.
};

struct Volume : k8s::Object {
  enum class Phase : std::uint8_t { in_use, released, available };

  Phase phase = Phase::in_use;
  bool retained = false;
  Storage storage;
  // The claim that had it last, or is to have it next, and that claim's holder.
  k8s::ObjectKey claim;
  k8s::ObjectName holder;
};

// The objects of one runner. Any of them may be missing.
struct RunnerObjects {
  bool empty() const { return is_vacant() && claims.empty(); }
  // Nothing is left of it but claims that wait for the next runner of its name.
  bool is_vacant() const {
    return !runner && !stateful_set && !pod && !secret &&
           std::ranges::none_of(claims, [](const auto& claim) {
             return claim->deleting || claim->retained_for.empty();
           });
  }

  std::shared_ptr<const Runner> runner;
  // In place of that, a Runner that has yet to adopt the pod.
  std::shared_ptr<const Runner> adopter;
  std::shared_ptr<const StatefulSet> stateful_set;
  std::shared_ptr<const Pod> pod;
  std::shared_ptr<const TokenSecret> secret;
  std::vector<std::shared_ptr<const VolumeClaim>> claims;
};

// The topmost owner of a runner, which may be its own Runner.
using scaling::PoolId;

}  // namespace autoscaler::runners::summerwind
