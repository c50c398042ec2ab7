#pragma once

#include "k8s/controller/writer.h"

namespace autoscaler::runners {

// Removes the pods and Secrets that a runner's container hooks made for its jobs.
k8s::Writer::Written remove_linked(k8s::Client* client, k8s::Writer* writer, k8s::ObjectKey runner);

}  // namespace autoscaler::runners
