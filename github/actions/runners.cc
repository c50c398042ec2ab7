#include "github/actions/runners.h"

namespace autoscaler::github {
namespace {

std::optional<Runner> read_runner(json::Value runner) {
  return Runner{.name = RunnerName(runner["name"].text()),
                .busy = runner["busy"].boolean().value_or(false),
                .id = RunnerId(runner["id"].integer().value_or(0)),
                .offline = runner["status"].string() == "offline"};
}

std::string runners_path(const Scope& scope) {
  return scope_path(scope) + "/actions/runners";
}

ListCall<Runner> listing_of(const Client& client, const Scope& scope, std::string query) {
  return {owner_of(scope), client.url(runners_path(scope), std::move(query)), Urgency::polling,
          "runners", read_runner};
}

Task<RunnerCache::Answer> list_runners(Client* client, Scope scope, Listing<Runner>* pages) {
  auto listing = co_await list_pages(
      client, listing_of(*client, scope, fmt::format("per_page={}", RunnerCache::page_size)),
      *pages);
  if (!listing) {
    co_return listing.error();
  }
  *pages = std::move(*listing);
  co_return distinct(pages->items(), &Runner::name);
}

}  // namespace

RunnerCache::RunnerCache(Loop& loop, Client& client)
    : ListingCache(loop, std::bind_front(list_runners, &client)) {}

Task<ApiResult<RegistrationToken>> fetch_registration_token(Client* client, Scope scope) {
  const auto reply =
      co_await fetch_json(client, owner_of(scope),
                          {.method = "POST",
                           .url = client->url(runners_path(scope) + "/registration-token"),
                           .registers_runners = true});
  if (!reply) {
    co_return reply.error();
  }
  Secret token(reply->root()["token"].text());
  const auto expires = parse_timestamp(reply->root()["expires_at"].text());
  if (token.empty() || !expires) {
    co_return ApiError{.message = "GitHub's reply lacks the registration token or its expiry"};
  }
  co_return RegistrationToken{std::move(token), *expires};
}

Task<ApiResult<Removal>> remove_runner(Client* client, Scope scope, RunnerName name,
                                       std::optional<RunnerId> id) {
  // Looking first tells "it is gone" from "these credentials cannot see it": both are a 404.
  const auto listing = co_await list_pages(
      client, listing_of(*client, scope, "per_page=100&name=" + percent_encode(name.str())), {});
  if (!listing) {
    co_return listing.error();
  }
  const std::vector<Runner> runners = listing->items();
  const auto runner = std::ranges::find(runners, name, &Runner::name);
  if (runner == runners.end() || runner->id != id.value_or(runner->id)) {
    co_return Removal::absent;
  }
  const auto reply = co_await client->call(
      owner_of(scope),
      {.method = "DELETE",
       .url = client->url(fmt::format("{}/{}", runners_path(scope), runner->id.value())),
       .urgency = Urgency::polling});
  if (!reply && reply.error().status != 422) {
    co_return reply.error();
  }
  co_return reply ? Removal::removed : Removal::busy;
}

}  // namespace autoscaler::github
