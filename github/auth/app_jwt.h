#pragma once

#include "common/result.h"
#include "common/time.h"
#include "github/config.h"

namespace autoscaler::github {

// GitHub allows ten minutes by its own clock; one is left for skew.
inline constexpr std::chrono::seconds app_jwt_lifetime = 9min;

// The token with which the App itself, rather than an installation, calls GitHub.
Result<Secret> make_app_jwt(const AppCredentials& app, Timestamp now);

}  // namespace autoscaler::github
