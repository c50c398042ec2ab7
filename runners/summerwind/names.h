#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>

#include "k8s/resources.h"
#include "runners/lifecycle/names.h"
#include "scaling/rules/arc.h"

// The kinds, labels, annotations and finalizers of runners. All that lack our prefix are ARC's, so
// that either program can go on with the other's objects.
namespace autoscaler::runners::summerwind {

using k8s::Kind;
using scaling::arc::legacy_api;

inline constexpr k8s::Resource deployment_resource{legacy_api, "runnerdeployments",
                                                   Kind("RunnerDeployment")};
inline constexpr k8s::Resource replica_set_resource{legacy_api, "runnerreplicasets",
                                                    Kind("RunnerReplicaSet")};
inline constexpr k8s::Resource runner_set_resource{legacy_api, "runnersets", Kind("RunnerSet")};
inline constexpr k8s::Resource runner_resource{legacy_api, "runners", Kind("Runner")};
inline constexpr std::string_view api_version = runner_resource.api_version();

namespace kinds {
inline constexpr Kind deployment = deployment_resource.kind;
inline constexpr Kind replica_set = replica_set_resource.kind;
inline constexpr Kind runner_set = runner_set_resource.kind;
inline constexpr Kind runner = runner_resource.kind;
inline constexpr Kind stateful_set = k8s::stateful_set_resource.kind;
}  // namespace kinds

// The kinds that have replicas and a template.
inline constexpr std::array workload_kinds{kinds::deployment, kinds::replica_set,
                                           kinds::runner_set};

// All that can own a runner's objects.
inline constexpr std::array owner_resources{deployment_resource, replica_set_resource,
                                            runner_set_resource, runner_resource,
                                            k8s::stateful_set_resource};

// `kind` is that of one of those.
constexpr k8s::Resource resource_of(Kind kind) {
  return *std::ranges::find(owner_resources, kind, &k8s::Resource::kind);
}

namespace label {
inline constexpr const char* runner = "actions-runner";
inline constexpr const char* inject_token = "actions-runner-controller/inject-registration-token";
inline constexpr const char* template_hash = "runner-template-hash";
inline constexpr const char* pod_hash = "pod-template-hash";
inline constexpr const char* deployment = "runner-deployment-name";
inline constexpr const char* runner_set = "runnerset-name";
inline constexpr const char* claim_holder = "runner-statefulset-name";
inline constexpr const char* volume_to_reuse = "pending-cleanup";
inline constexpr const char* of_stateful_set = "statefulset.kubernetes.io/pod-name";
inline constexpr const char* token = "runner-autoscaler.dev/registration-token";
}  // namespace label

namespace annotation {
inline constexpr std::string_view state_prefix = "actions-runner/";
inline constexpr const char* credentials = "actions-runner/github-api-creds-secret";
inline constexpr const char* sync_time = "sync-time";
inline constexpr const char* renew_at = "runner-autoscaler.dev/renew-at";
inline constexpr const char* adopted_as = "runner-autoscaler.dev/template-hash";
// On a pool or a Runner. Its one value is `jit`.
inline constexpr const char* registration = "runner-autoscaler.dev/registration";
inline constexpr const char* jit = "jit";
// On a Secret that holds a just-in-time config, beside its runner's id.
inline constexpr const char* scope = "runner-autoscaler.dev/scope";
// On a claim that outlasts its runner. It names the RunnerSet whose next runner takes it.
inline constexpr const char* retained_for = "runner-autoscaler.dev/retained-for";
}  // namespace annotation

namespace finalizer {
inline constexpr const char* pool = mark::drain_finalizer;
inline constexpr const char* runner = "runner.actions.summerwind.dev";
inline constexpr const char* pod = "actions.summerwind.dev/runner-pod";
inline constexpr const char* linked = "actions.summerwind.dev/linked-resources";
}  // namespace finalizer

inline constexpr std::string_view runner_container = "runner";
inline constexpr std::string_view docker_container = "docker";

// A runner's token or config is in a Secret that has its name and this.
inline constexpr std::string_view secret_suffix = "-registration";
// The name of a RunnerSet's pod ends in this, as if each had a StatefulSet.
inline constexpr std::string_view ordinal_suffix = "-0";

inline k8s::ObjectKey suffixed(const k8s::ObjectKey& key, std::string_view suffix) {
  return {key.ns, k8s::ObjectName(key.name.str() + std::string(suffix))};
}

inline k8s::ObjectKey without_suffix(const k8s::ObjectKey& key, std::string_view suffix) {
  const std::string& name = key.name.str();
  return name.ends_with(suffix)
             ? k8s::ObjectKey{key.ns, k8s::ObjectName(name.substr(0, name.size() - suffix.size()))}
             : key;
}

// A generated name, less its random end.
inline std::string stem_of(const k8s::ObjectName& name) {
  return name.str().substr(0, name.str().rfind('-'));
}

}  // namespace autoscaler::runners::summerwind
