#pragma once

#include "runners/gitlab_runner/controllers/notes.h"
#include "runners/gitlab_runner/controllers/parts.h"

namespace autoscaler::runners::gitlab_runner {

// Stores the turn's records, with the config.toml that follows from them, unless its Secret has
// them already. The note keeps them either way.
k8s::Writer::Written store_records(Parts parts, Turn* turn);

}  // namespace autoscaler::runners::gitlab_runner
