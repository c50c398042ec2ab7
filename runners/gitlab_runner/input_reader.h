#pragma once

#include "k8s/client.h"
#include "runners/gitlab_runner/inputs.h"
#include "runners/gitlab_runner/settings.h"

namespace autoscaler::runners::gitlab_runner {

// Reads the Secrets and ConfigMaps that a pool names. What is wrong with one is among the result's
// problems. An error is the API server's, and will pass.
Task<k8s::ApiResult<Inputs>> read_inputs(k8s::Client* client, const Settings* settings,
                                         PoolPtr pool);

// The address, if the flags let a pool name it.
Result<Url> allowed_address(const std::string& text, const Settings& settings);

}  // namespace autoscaler::runners::gitlab_runner
