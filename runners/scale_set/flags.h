#pragma once

#include "common/flags.h"
#include "runners/scale_set/settings.h"

namespace autoscaler::runners::scale_set {

std::vector<Flag> flag_table();

// Gives the service's own flags the values of ARC's, so that ARC's chart can run it.
void translate_flags(Flags& flags);

Result<Settings> read_settings(const Flags& flags);

}  // namespace autoscaler::runners::scale_set
