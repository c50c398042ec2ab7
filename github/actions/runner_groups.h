#pragma once

#include "github/listing.h"

namespace autoscaler::github {

using GroupId = Id<struct GroupIdTag>;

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

// The group of that name which the scope's runners may join. The default group, which an empty name
// means too, takes no call. Nor does a repository, which has no other.
Task<ApiResult<GroupId>> find_group(Client* client, Scope scope, GroupName name);

}  // namespace autoscaler::github
