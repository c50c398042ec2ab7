#include "github/actions/runner_groups.h"

namespace autoscaler::github {
namespace {

std::optional<RunnerGroup> read_group(json::Value group) {
  const auto flag = [&](std::string_view name) { return group[name].boolean().value_or(false); };
  return RunnerGroup{.name = GroupName(printable(group["name"].text(), max_display_name)),
                     .is_default = flag("default"),
                     .inherited = flag("inherited"),
                     .allows_public_repositories = flag("allows_public_repositories"),
                     .restricted_to_workflows = flag("restricted_to_workflows")};
}

}  // namespace

Task<ApiResult<GroupListing>> list_visible_groups(Client* client, Repository repository,
                                                  GroupListing previous, Urgency urgency) {
  // GitHub wants the repository's name without its owner here.
  const Url url =
      client->url(scope_path(repository.owner) + "/actions/runner-groups",
                  "per_page=100&visible_to_repository=" + percent_encode(repository.name.str()));
  auto listing = co_await list_pages<RunnerGroup>(
      client, {repository.owner, url, urgency, "runner_groups", read_group},
      {std::move(previous.pages)});
  if (!listing) {
    co_return listing.error();
  }
  co_return GroupListing{std::move(*listing)};
}

Task<ApiResult<Listing<RunnerGroup>>> list_groups(Client* client, const Scope& scope) {
  const Url url = client->url(scope_path(scope) + "/actions/runner-groups", "per_page=100");
  return list_pages<RunnerGroup>(
      client, {owner_of(scope), url, Urgency::routing, "runner_groups", read_group}, {});
}

}  // namespace autoscaler::github
