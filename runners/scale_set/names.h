// The kinds, labels, annotations and finalizers of scale sets. Those that lack our prefix are
// ARC's, so that either program can go on with the other's objects.
#pragma once

#include <array>

#include "k8s/resources.h"
#include "scaling/rules/controller_name.h"

namespace autoscaler::runners::scale_set {

inline const scaling::ControllerName controller_name("scale-sets");

inline constexpr std::string_view api_path = "/apis/actions.github.com/v1alpha1";
inline constexpr k8s::Resource set_resource{api_path, "autoscalingrunnersets",
                                            k8s::Kind("AutoscalingRunnerSet")};
inline constexpr k8s::Resource revision_resource{api_path, "ephemeralrunnersets",
                                                 k8s::Kind("EphemeralRunnerSet")};
inline constexpr k8s::Resource runner_resource{api_path, "ephemeralrunners",
                                               k8s::Kind("EphemeralRunner")};
inline constexpr k8s::Resource listener_resource{api_path, "autoscalinglisteners",
                                                 k8s::Kind("AutoscalingListener")};

inline k8s::ObjectRef pool_id(const k8s::ObjectKey& set) {
  return {set_resource.kind, set};
}

inline constexpr const char* runner_container = "runner";

namespace label {
inline constexpr const char* runner = "actions-ephemeral-runner";
inline constexpr const char* set_name = "actions.github.com/scale-set-name";
inline constexpr const char* part_of = "app.kubernetes.io/part-of";
inline constexpr const char* component = "app.kubernetes.io/component";
}  // namespace label

namespace annotation {
inline constexpr const char* set_id = "runner-scale-set-id";
inline constexpr const char* set_name = "actions.github.com/runner-scale-set-name";
inline constexpr const char* group_name = "actions.github.com/runner-group-name";
inline constexpr const char* hash = "runner-autoscaler.dev/spec-hash";
inline constexpr const char* session = "runner-autoscaler.dev/session";
inline constexpr const char* schedule = "runner-autoscaler.dev/scheduled-overrides";
inline constexpr const char* time_zone = "runner-autoscaler.dev/time-zone";
}  // namespace annotation

namespace finalizer {
inline constexpr const char* set = "autoscalingrunnerset.actions.github.com/finalizer";
inline constexpr const char* runner = "ephemeralrunner.actions.github.com/finalizer";
inline constexpr const char* registration =
    "ephemeralrunner.actions.github.com/runner-registration-finalizer";
// ARC up to 0.14 gives an EphemeralRunnerSet the runner's, and later versions this one.
inline constexpr const char* revision = "ephemeralrunnerset.actions.github.com/finalizer";
inline constexpr const char* listener = "autoscalinglistener.actions.github.com/finalizer";
inline constexpr const char* chart = "actions.github.com/cleanup-protection";
}  // namespace finalizer

// What the runner chart keeps from deletion until its set has gone, by the annotation that names
// it. The last two are what lets a controller reach the rest.
struct ChartObjectKind {
  const char* annotation;
  k8s::Resource resource;
};
inline constexpr std::array chart_object_kinds{
    ChartObjectKind{"actions.github.com/cleanup-kubernetes-mode-role-binding-name",
                    k8s::binding_resource},
    ChartObjectKind{"actions.github.com/cleanup-kubernetes-mode-role-name", k8s::role_resource},
    ChartObjectKind{"actions.github.com/cleanup-kubernetes-mode-service-account-name",
                    k8s::account_resource},
    ChartObjectKind{"actions.github.com/cleanup-no-permission-service-account-name",
                    k8s::account_resource},
    ChartObjectKind{"actions.github.com/cleanup-github-secret-name", k8s::secret_resource},
    ChartObjectKind{"actions.github.com/cleanup-manager-role-binding", k8s::binding_resource},
    ChartObjectKind{"actions.github.com/cleanup-manager-role-name", k8s::role_resource}};

}  // namespace autoscaler::runners::scale_set
