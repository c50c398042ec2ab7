#pragma once

#include <set>
#include <string>
#include <vector>

#include "github/client.h"
#include "github/webhooks/hook.h"

namespace autoscaler::github {

// How GitHub has been set up for us.

// Makes a call that needs no permission. It succeeds if GitHub answers and knows the credentials.
// It returns the scopes of a classic token, and nothing for any other credentials.
using TokenScopes = std::optional<std::vector<std::string>>;
Task<ApiResult<TokenScopes>> verify_credentials(Client* client);

// The permissions that `owner` has granted the App, by GitHub's names; nothing if GitHub does not
// say. It is a 404 if the App is not installed there.
using Permissions = std::optional<std::set<std::string, std::less<>>>;
Task<ApiResult<Permissions>> fetch_permissions(Client* client, Owner owner);

// It is a 404 until the App is installed there.
Task<ApiResult<InstallationId>> fetch_installation(Client* client, Owner organization);

// The organization's active webhooks that send workflow_job events.
Task<ApiResult<std::vector<Hook>>> list_job_hooks(Client* client, Owner organization);

}  // namespace autoscaler::github
