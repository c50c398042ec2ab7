#pragma once

#include <string_view>

#include "scaling/rules/controller_name.h"

// What the modules that stand in for actions-runner-controller share.
namespace autoscaler::scaling::arc {

inline constexpr std::string_view name = "ARC";
inline constexpr std::string_view legacy_api = "/apis/actions.summerwind.dev/v1alpha1";

// With webhook_controller, these do the work of its legacy mode.
inline const ControllerName autoscaler_controller("autoscaler");
inline const ControllerName runners_controller("runners");

inline constexpr std::string_view no_pod_maker =
    "nothing makes this pool's pods: this service did, and now runs without the controller runners";
inline constexpr std::string_view no_pod_maker_fix =
    "add runners to --controllers, or to the chart's controllers; to leave them to ARC, start its "
    "manager and run handback";

}  // namespace autoscaler::scaling::arc
