#pragma once

#include <optional>
#include <string>
#include <vector>

#include "github/client.h"

namespace autoscaler::github {

// GitHub's answer page by page, since each page is revalidated by its own ETag.
struct GroupListing {
  struct Page {
    std::string url;
    std::string etag;
    std::optional<Url> next;
    RunnerGroups groups;
  };

  RunnerGroups groups() const;

  std::vector<Page> pages;
};

// Lists the runner groups that an organization's repository may use, inherited ones included.
// Pages of `previous` that have not changed cost no rate limit.
Task<ApiResult<GroupListing>> list_visible_groups(Client* client, Repository repository,
                                                  GroupListing previous,
                                                  Urgency urgency = Urgency::routing);

}  // namespace autoscaler::github
