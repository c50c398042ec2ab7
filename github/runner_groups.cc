#include "github/runner_groups.h"

#include <algorithm>

#include "common/json.h"

namespace autoscaler::github {
namespace {

// Far more than any organization has; it ends a cycle of links.
constexpr std::size_t max_pages = 100;

ApiResult<RunnerGroups> parse_page(std::string_view body) {
  const auto document = json::Document::parse(body);
  if (!document || !document->root()["runner_groups"].is_array()) {
    return ApiError{.message = "GitHub's reply holds no runner_groups list; check the GitHub URL"};
  }
  RunnerGroups groups;
  for (const json::Value group : document->root()["runner_groups"].items()) {
    const auto flag = [&](std::string_view name) { return group[name].boolean().value_or(false); };
    groups.push_back({.name = GroupName(group["name"].text()),
                      .is_default = flag("default"),
                      .inherited = flag("inherited"),
                      .allows_public_repositories = flag("allows_public_repositories"),
                      .restricted_to_workflows = flag("restricted_to_workflows")});
  }
  return groups;
}

}  // namespace

RunnerGroups GroupListing::groups() const {
  RunnerGroups all;
  for (const Page& page : pages) {
    all.insert(all.end(), page.groups.begin(), page.groups.end());
  }
  return all;
}

Task<ApiResult<GroupListing>> list_visible_groups(Client* client, Repository repository,
                                                  GroupListing previous, Urgency urgency) {
  // GitHub wants the repository's name without its owner here.
  std::optional<Url> url = client->url(
      fmt::format("orgs/{}/actions/runner-groups", percent_encode(repository.owner.str())),
      "per_page=100&visible_to_repository=" + percent_encode(repository.name.str()));
  GroupListing listing;
  while (url) {
    if (listing.pages.size() == max_pages) {
      co_return ApiError{.message = "GitHub's list of runner groups does not end"};
    }
    const auto known = std::ranges::find(previous.pages, url->str(), &GroupListing::Page::url);
    const auto reply = co_await client->call(
        repository.owner, {.url = *url,
                           .etag = known != previous.pages.end() ? known->etag : "",
                           .urgency = urgency});
    if (!reply) {
      co_return reply.error();
    }
    if (reply->not_modified) {
      listing.pages.push_back(*known);
    } else {
      auto groups = parse_page(reply->body);
      if (!groups) {
        co_return groups.error();
      }
      listing.pages.push_back({url->str(), reply->etag, reply->next_page, std::move(*groups)});
    }
    url = listing.pages.back().next;
  }
  co_return listing;
}

}  // namespace autoscaler::github
