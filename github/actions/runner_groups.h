#pragma once

#include "github/listing.h"

namespace autoscaler::github {

struct GroupListing : Listing<RunnerGroup> {
  RunnerGroups groups() const { return items(); }
};

// Lists the runner groups that an organization's repository may use, inherited ones included.
// Pages of `previous` that have not changed cost no rate limit.
Task<ApiResult<GroupListing>> list_visible_groups(Client* client, Repository repository,
                                                  GroupListing previous,
                                                  Urgency urgency = Urgency::routing);

// All the groups of an organization, inherited ones included, or of an enterprise.
Task<ApiResult<Listing<RunnerGroup>>> list_groups(Client* client, const Scope& scope);

}  // namespace autoscaler::github
