#pragma once

#include <string_view>

namespace autoscaler::runners {

// Whether the API server's refusal says that a quota is full, and would take the object if it were
// not.
bool would_fit_an_emptier_quota(std::string_view refusal);

}  // namespace autoscaler::runners
