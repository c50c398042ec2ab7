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

struct NamedId {
  GroupName name;
  GroupId id;
};

// An organization's runners cannot join a group of its enterprise.
std::optional<NamedId> read_own_group(json::Value group) {
  const auto id = group["id"].integer();
  if (!id || group["inherited"].boolean() == true) {
    return std::nullopt;
  }
  return NamedId{read_group(group)->name, GroupId(*id)};
}

Url groups_url(const Client& client, const Scope& scope) {
  return client.url(scope_path(scope) + "/actions/runner-groups", "per_page=100");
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
  return list_pages<RunnerGroup>(
      client,
      {owner_of(scope), groups_url(*client, scope), Urgency::routing, "runner_groups", read_group},
      {});
}

Task<ApiResult<GroupId>> find_group(Client* client, Scope scope, GroupName name) {
  if (name.empty() || name == GroupName("Default") || std::holds_alternative<Repository>(scope)) {
    co_return GroupId(1);
  }
  const auto listing =
      co_await list_pages<NamedId>(client,
                                   {owner_of(scope), groups_url(*client, scope), Urgency::runners,
                                    "runner_groups", read_own_group},
                                   {});
  if (!listing) {
    co_return listing.error();
  }
  for (const NamedId& group : listing->items()) {
    if (group.name == name) {
      co_return group.id;
    }
  }
  co_return ApiError{.message = fmt::format("{} has no runner group of its own named {}",
                                            owner_of(scope).str(), printable(name.str(), 100))};
}

}  // namespace autoscaler::github
