#pragma once

// Several stores that are needed together.

#include <vector>

#include "k8s/cache/store.h"

namespace autoscaler::k8s {

using Stores = std::vector<ObjectStore*>;

// Starts each, or starts it over, and returns once all have their lists.
Task<> list_anew(Stores stores);

// The same for a subcommand: it blocks on the loop, and gives up at the first failure.
Result<> list_now(Loop& loop, const Stores& stores);

// Why one of them is not current, or "".
std::string problem_of(const Stores& stores);

}  // namespace autoscaler::k8s
