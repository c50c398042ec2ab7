#pragma once

#include <vector>

#include "scaling/module_type.h"

namespace autoscaler::server {

// Every kind of pool, in the order in which reports list them.
std::vector<scaling::ModuleType> module_types();

}  // namespace autoscaler::server
