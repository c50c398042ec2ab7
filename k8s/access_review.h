#pragma once

// Asks the API server what someone may do. Anyone may ask that of themselves, so it takes no role.

#include <string>
#include <vector>

#include "k8s/client.h"
#include "k8s/permission.h"

namespace autoscaler::k8s {

// Those of the rule's verbs that we lack.
Task<ApiResult<std::vector<std::string>>> missing_verbs(Client* client, Permission rule);

// Whether a token's owner may `get` a path that is no resource. An unknown token gives a 401.
Task<ApiResult<bool>> may_get_path(Client* client, Secret token, std::string path);

}  // namespace autoscaler::k8s
