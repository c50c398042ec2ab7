#pragma once

#include "k8s/object.h"

// The built-in kinds that we use.
namespace autoscaler::k8s {

inline constexpr std::string_view core_api = "/api/v1";
inline constexpr Resource event_resource{core_api, "events", Kind("Event")};
inline constexpr Resource namespace_resource{core_api, "namespaces", Kind("Namespace")};
inline constexpr Resource node_resource{core_api, "nodes", Kind("Node")};
inline constexpr Resource pod_resource{core_api, "pods", Kind("Pod")};
inline constexpr Resource secret_resource{core_api, "secrets", Kind("Secret")};
inline constexpr Resource config_map_resource{core_api, "configmaps", Kind("ConfigMap")};
inline constexpr Resource account_resource{core_api, "serviceaccounts", Kind("ServiceAccount")};
inline constexpr Resource volume_resource{core_api, "persistentvolumes", Kind("PersistentVolume")};
inline constexpr Resource claim_resource{core_api, "persistentvolumeclaims",
                                         Kind("PersistentVolumeClaim")};

inline constexpr Resource deployment_resource{"/apis/apps/v1", "deployments", Kind("Deployment")};
inline constexpr Resource stateful_set_resource{"/apis/apps/v1", "statefulsets",
                                                Kind("StatefulSet")};
inline constexpr Resource disruption_budget_resource{"/apis/policy/v1", "poddisruptionbudgets",
                                                     Kind("PodDisruptionBudget")};
inline constexpr Resource job_resource{"/apis/batch/v1", "jobs", Kind("Job")};
inline constexpr Resource lease_resource{"/apis/coordination.k8s.io/v1", "leases", Kind("Lease")};

inline constexpr std::string_view rbac_api = "/apis/rbac.authorization.k8s.io/v1";
inline constexpr Resource role_resource{rbac_api, "roles", Kind("Role")};
inline constexpr Resource cluster_role_resource{rbac_api, "clusterroles", Kind("ClusterRole")};
inline constexpr Resource binding_resource{rbac_api, "rolebindings", Kind("RoleBinding")};
inline constexpr Resource cluster_binding_resource{rbac_api, "clusterrolebindings",
                                                   Kind("ClusterRoleBinding")};

inline constexpr std::string_view admission_api = "/apis/admissionregistration.k8s.io/v1";
inline constexpr Resource mutating_webhook_resource{admission_api, "mutatingwebhookconfigurations",
                                                    Kind("MutatingWebhookConfiguration")};
inline constexpr Resource validating_webhook_resource{
    admission_api, "validatingwebhookconfigurations", Kind("ValidatingWebhookConfiguration")};
inline constexpr Resource definition_resource{
    "/apis/apiextensions.k8s.io/v1", "customresourcedefinitions", Kind("CustomResourceDefinition")};

}  // namespace autoscaler::k8s
