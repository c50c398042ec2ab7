#pragma once

#include "k8s/object.h"

namespace autoscaler::scaling {

// A pool of any kind, by the object that its user sees as the pool.
using PoolId = k8s::ObjectRef;

}  // namespace autoscaler::scaling
