#pragma once

#include "common/formats/json.h"
#include "k8s/client.h"

namespace autoscaler::k8s {

// Reads an object that a user's field names, which may hold any text. An error names the object.
Task<ApiResult<json::Document>> read_referenced(Client* client, Resource resource, ObjectKey key);

// Must come just before an adoption. A cache may not show yet that the owner is being deleted with
// --cascade=orphan, and what it adopted back would go with it. Fails with a conflict if it is.
Task<ApiResult<>> confirm_owner(Client* client, Resource resource, ObjectKey key, Uid uid);

}  // namespace autoscaler::k8s
