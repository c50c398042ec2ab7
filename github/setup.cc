#include "github/setup.h"

#include <algorithm>

namespace autoscaler::github {

Task<ApiResult<TokenScopes>> verify_credentials(Client* client) {
  const auto reply = co_await client->call(
      std::nullopt, {.url = client->url(client->is_app() ? "app" : "rate_limit")});
  // An Enterprise Server without rate limits answers 404.
  if (!reply && (client->is_app() || reply.error().status != 404)) {
    co_return reply.error();
  }
  if (reply && !json::Document::parse(reply->body)) {
    co_return ApiError{.message = "the reply is not that of GitHub's API"};
  }
  co_return reply && reply->scopes ? TokenScopes(split(*reply->scopes, ',')) : std::nullopt;
}

Task<ApiResult<Permissions>> fetch_permissions(Client* client, Owner owner) {
  const auto installation_in = [&](std::string_view kind) {
    return fetch_json(
        client, std::nullopt,
        {.url = client->url(fmt::format("{}/{}/installation", kind, percent_encode(owner.str())))});
  };
  auto reply = co_await installation_in("orgs");
  if (!reply && reply.error().status == 404) {
    reply = co_await installation_in("users");
  }
  if (!reply) {
    co_return reply.error();
  }
  Permissions permissions;
  if (const json::Value granted = reply->root()["permissions"]; granted.is_object()) {
    permissions.emplace();
    for (const auto& [name, level] : granted.members()) {
      permissions->emplace(name);
    }
  }
  co_return permissions;
}

Task<ApiResult<InstallationId>> fetch_installation(Client* client, Owner organization) {
  const auto reply = co_await fetch_json(
      client, std::nullopt, {.url = client->url(scope_path(organization) + "/installation")});
  if (!reply) {
    co_return reply.error();
  }
  const auto id = reply->root()["id"].integer();
  co_return id ? ApiResult<InstallationId>(InstallationId(*id))
               : ApiError{.message = "the reply is not that of GitHub's API"};
}

Task<ApiResult<std::vector<Hook>>> list_job_hooks(Client* client, Owner organization) {
  const std::string path = scope_path(organization) + "/hooks";

  const auto reply =
      co_await fetch_json(client, organization, {.url = client->url(path, "per_page=100")});
  if (!reply) {
    co_return reply.error();
  }
  std::vector<Hook> hooks;
  for (const json::Value hook : reply->root().items()) {
    const bool sends_jobs = std::ranges::any_of(hook["events"].items(), [](json::Value event) {
      return event.string() == "workflow_job" || event.string() == "*";
    });
    if (sends_jobs && hook["active"].boolean() != false) {
      hooks.push_back({organization, fmt::format("{}/{}", path, hook["id"].integer().value_or(0))});
    }
  }
  co_return hooks;
}

}  // namespace autoscaler::github
