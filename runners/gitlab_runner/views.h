#pragma once

// What we read of each object. The rules include this, so it includes no I/O.

#include <map>
#include <memory>

#include "gitlab/types.h"
#include "k8s/condition.h"
#include "k8s/owned.h"
#include "runners/gitlab_runner/names.h"
#include "runners/gitlab_runner/reason.h"

namespace autoscaler::runners::gitlab_runner {

using EntryName = Name<struct EntryNameTag>;
// The start of a runner's token, as the names of its jobs' pods have it.
using TokenMark = Name<struct TokenMarkTag>;

// Text that is given in place, or is in an object of the pool's namespace.
struct Source {
  bool is_given() const { return !value.empty() || !object.empty(); }

  Secret value;
  k8s::ObjectName object;
  std::string key;
  bool is_config_map = false;
};

// One [[runners]] of config.toml.
struct Entry {
  EntryName name;
  std::string fault;
  Source token;                            // With `options`, an access token.
  std::optional<gitlab::Options> options;  // Set if we create its runner.
  gitlab::OptionsHash hash;
  k8s::Namespace job_namespace;
  bool makes_budgets = false;  // Its jobs get PodDisruptionBudgets.
  std::string table;           // JSON: what its spec gives config.toml.
};

struct Status {
  struct Runner {
    gitlab::RunnerId id;
    gitlab::OptionsHash hash;
    std::optional<Timestamp> expires;
    bool operator==(const Runner&) const = default;
  };
  bool operator==(const Status&) const = default;

  std::optional<bool> ready;
  std::string error;
  std::int64_t observed_generation = 0;
  std::string config_version;
  std::map<EntryName, Runner> runners;
  std::vector<k8s::Condition> conditions;
};

// A Runner or a MultiRunner.
struct Pool : k8s::Owned {
  PoolId id() const { return {kind->resource.kind, key}; }
  // Of its Secret, Deployment and account.
  k8s::ObjectKey child() const {
    return {key.ns, k8s::ObjectName(std::string(kind->child_prefix) + key.name.str())};
  }
  const Entry* find(const EntryName& name) const {
    const auto found = std::ranges::find(entries, name, &Entry::name);
    return found != entries.end() ? &*found : nullptr;
  }
  // Says whose it is, where there may be several.
  std::string about(const EntryName& entry, const std::string& text) const {
    return kind == &single_kind
               ? text
               : fmt::format("entry \"{}\": {}", printable(entry.str(), 100), text);
  }

  const PoolKind* kind = &single_kind;
  std::string fault;  // If set, nothing of its spec applies.
  std::string url;
  int concurrent = 1;
  std::vector<Entry> entries;
  Source authorities;
  k8s::ObjectName extra_config;
  k8s::ObjectName env_from;
  k8s::Labels labels;
  std::string verdict;  // On its health, as it is stored.
  std::string restart;  // Any new value replaces the manager.
  std::optional<std::chrono::seconds> grace_period;
  std::string globals;   // JSON: the top of config.toml.
  std::string pod_spec;  // JSON: what its spec sets of the manager's pod.
  Status status;
};
using PoolPtr = std::shared_ptr<const Pool>;

struct Pod : k8s::Owned {
  bool has_ended = false;
  bool is_running = false;
  std::string trouble;  // What keeps it from running.
};

// Where gitlab-runner itself runs.
struct ManagerPod : Pod {
  std::optional<PoolId> pool;  // Absent for another program's pod with that label.
  std::chrono::seconds grace_period{};
};

struct JobPod : Pod {
  bool is_job = false;
  std::string entry;  // As label_for() gives it, or "".
  TokenMark mark;
};

struct Binding : k8s::Owned {
  std::optional<PoolId> pool;  // Whose account it binds.
  k8s::Uid pool_uid;
  std::string role;
};

}  // namespace autoscaler::runners::gitlab_runner
