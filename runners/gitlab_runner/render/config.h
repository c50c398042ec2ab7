#pragma once

#include <string>

#include "common/result.h"
#include "runners/gitlab_runner/inputs.h"
#include "runners/gitlab_runner/records.h"

namespace autoscaler::runners::gitlab_runner {

// config.toml, with each entry that has a token and is not refused.
Result<Secret> render_config(const Pool& pool, const Inputs& inputs, const Records& records);

// From the TOML that a user adds to an entry, to JSON. An error never quotes it.
Result<Secret> parse_extra(const Secret& text);

}  // namespace autoscaler::runners::gitlab_runner
