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

}  // namespace autoscaler::scaling::arc
