#pragma once

#include <cstdint>
#include <string_view>

#include "k8s/resources.h"

// The kinds, labels, annotations and finalizers of runners. All that lack our prefix are ARC's, so
// that either program can go on with the other's objects.
namespace autoscaler::runners {

enum class Kind : std::uint8_t { deployment, replica_set, runner_set, runner, stateful_set, other };

constexpr std::string_view name_of(Kind kind) {
  constexpr std::array<std::string_view, 6> names{
      "RunnerDeployment", "RunnerReplicaSet", "RunnerSet", "Runner", "StatefulSet", ""};
  return names.at(static_cast<std::size_t>(kind));
}

// The kinds that have replicas and a template.
inline constexpr std::array workload_kinds{Kind::deployment, Kind::replica_set, Kind::runner_set};

inline constexpr std::string_view rbac_api = "/apis/rbac.authorization.k8s.io/v1";
inline constexpr k8s::Resource replica_set_resource{k8s::actions_api, "runnerreplicasets"};
inline constexpr k8s::Resource stateful_set_resource{"/apis/apps/v1", "statefulsets"};
inline constexpr k8s::Resource claim_resource{"/api/v1", "persistentvolumeclaims"};
inline constexpr k8s::Resource volume_resource{"/api/v1", "persistentvolumes"};
inline constexpr k8s::Resource account_resource{"/api/v1", "serviceaccounts"};
inline constexpr k8s::Resource role_resource{rbac_api, "roles"};
inline constexpr k8s::Resource binding_resource{rbac_api, "rolebindings"};

// `kind` is one of workload_kinds.
constexpr k8s::Resource resource_of(Kind kind) {
  if (kind == Kind::replica_set) {
    return replica_set_resource;
  }
  return kind == Kind::deployment ? k8s::runner_deployment_resource : k8s::runner_set_resource;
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
inline constexpr const char* linked_to = "runner-pod";
inline constexpr const char* token = "runner-autoscaler.dev/registration-token";
}  // namespace label

namespace annotation {
inline constexpr std::string_view state_prefix = "actions-runner/";
inline constexpr const char* id = "actions-runner/id";
inline constexpr const char* credentials = "actions-runner/github-api-creds-secret";
inline constexpr const char* retired = "actions-runner/unregistration-request-timestamp";
inline constexpr const char* refused = "actions-runner/unregistration-failure-message";
inline constexpr const char* unregistered = "actions-runner/unregistration-complete-timestamp";
inline constexpr const char* sync_time = "sync-time";
inline constexpr const char* renew_at = "runner-autoscaler.dev/renew-at";
inline constexpr const char* adopted_as = "runner-autoscaler.dev/template-hash";
}  // namespace annotation

namespace finalizer {
inline constexpr const char* pool = "runner-autoscaler.dev/drain";
inline constexpr const char* runner = "runner.actions.summerwind.dev";
inline constexpr const char* pod = "actions.summerwind.dev/runner-pod";
inline constexpr const char* linked = "actions.summerwind.dev/linked-resources";
inline constexpr const char* orphan = "orphan";  // Kubernetes' own, for --cascade=orphan.
}  // namespace finalizer

inline constexpr std::string_view runner_container = "runner";

// A runner's token is in a Secret that has its name and this.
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

}  // namespace autoscaler::runners
