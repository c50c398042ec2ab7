#pragma once

// The names of evryfs's pools. All that lack our prefix are its operator's, so that either
// controller can go on with the other's objects.

#include "k8s/object.h"
#include "scaling/rules/controller_name.h"
#include "scaling/rules/pool_id.h"

namespace autoscaler::runners::evryfs {

inline const scaling::ControllerName controller_name("evryfs");

inline constexpr k8s::Resource pool_resource{
    "/apis/garo.tietoevry.com/v1alpha1", "githubactionrunners", k8s::Kind("GithubActionRunner")};

inline scaling::PoolId pool_id(const k8s::ObjectKey& key) {
  return {pool_resource.kind, key};
}

inline constexpr const char* pool_label = "garo.tietoevry.com/pool";
inline constexpr const char* pod_finalizer = "garo.tietoevry.com/runner-registration";
inline constexpr const char* pod_infix = "-pod-";

inline constexpr const char* secret_suffix = "-regtoken";
inline constexpr const char* token_key = "RUNNER_TOKEN";

namespace annotation {
// On a pool. An HRA writes the last two.
inline constexpr const char* labels = "runner-autoscaler.dev/labels";
inline constexpr const char* replicas = "runner-autoscaler.dev/replicas";
inline constexpr const char* effective_time = "runner-autoscaler.dev/effective-time";
// On a pod.
inline constexpr const char* origin = "runner-autoscaler.dev/origin";
inline constexpr const char* marked_restarts = "runner-autoscaler.dev/marked-restarts";
// On a token's Secret.
inline constexpr const char* expiry = "garo.tietoevry.com/expiryTimestamp";
inline constexpr const char* scope = "runner-autoscaler.dev/scope";
inline constexpr const char* renew_at = "runner-autoscaler.dev/renew-at";
}  // namespace annotation

}  // namespace autoscaler::runners::evryfs
