#pragma once

#include <optional>
#include <string_view>

namespace autoscaler::k8s {

// Such as "500m", "1Gi" or "2".
std::optional<long double> parse_quantity(std::string_view text);

}  // namespace autoscaler::k8s
