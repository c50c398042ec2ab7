#include "github/actions/runners.h"

#include "common/http/url.h"

namespace autoscaler::github {
namespace {

std::optional<Runner> read_runner(json::Value runner) {
  if (runner["name"].string().value_or("").size() > max_display_name) {
    return std::nullopt;  // No pod has such a name.
  }
  return Runner{.name = RunnerName(runner["name"].text()),
                .busy = runner["busy"].boolean().value_or(false),
                .id = RunnerId(runner["id"].integer().value_or(0)),
                .offline = runner["status"].string() == "offline"};
}

std::string runners_path(const Scope& scope) {
  return scope_path(scope) + "/actions/runners";
}

Task<RunnerCache::Answer> list_runners(Client* client, Scope scope, Urgency urgency,
                                       Listing<Runner>* pages) {
  const Url url =
      client->url(runners_path(scope), fmt::format("per_page={}", RunnerCache::page_size));
  auto listing = co_await list_pages<Runner>(
      client, {owner_of(scope), url, urgency, "runners", read_runner}, *pages);
  if (!listing) {
    co_return listing.error();
  }
  *pages = std::move(*listing);
  co_return std::make_shared<const std::vector<Runner>>(distinct(pages->items(), &Runner::name));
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

Task<ApiResult<JitConfig>> generate_jit_config(Client* client, Scope scope, JitRequest request) {
  json::Writer body;
  body.begin_object().key("name").string(request.name.str());
  body.key("runner_group_id").integer(request.group.value());
  body.key("work_folder").string(request.work_folder).key("labels").begin_array();
  for (const Label& label : request.labels) {
    body.string(label.str());
  }
  const auto reply =
      co_await fetch_json(client, owner_of(scope),
                          {.method = "POST",
                           .url = client->url(runners_path(scope) + "/generate-jitconfig"),
                           .urgency = Urgency::runners,
                           .registers_runners = true,
                           .serves_one_runner = true,
                           .body = body.end_array().end_object().str()});
  if (!reply) {
    co_return reply.error();
  }
  const auto id = reply->root()["runner"]["id"].integer();
  Secret config(reply->root()["encoded_jit_config"].text());
  if (!id || config.empty()) {
    co_return ApiError{.message = "GitHub's reply lacks the runner's config or its id"};
  }
  co_return JitConfig{RunnerId(*id), std::move(config)};
}

Task<ApiResult<std::optional<Runner>>> find_runner(Client* client, Scope scope, RunnerName name) {
  // An older Enterprise Server may ignore the name, and list them all.
  const Url url = client->url(
      runners_path(scope),
      fmt::format("per_page={}&name={}", RunnerCache::page_size, percent_encode(name.str())));
  const auto listing = co_await list_pages<Runner>(
      client, {owner_of(scope), url, Urgency::runners, "runners", read_runner}, {});
  if (!listing) {
    co_return listing.error();
  }
  const std::vector<Runner> runners = listing->items();
  const auto found = std::ranges::find(runners, name, &Runner::name);
  co_return found != runners.end() ? std::optional(*found) : std::nullopt;
}

Task<ApiResult<Removal>> remove_runner(Client* client, Scope scope, RunnerId id) {
  const auto reply = co_await client->call(
      owner_of(scope), {.method = "DELETE",
                        .url = client->url(fmt::format("{}/{}", runners_path(scope), id.value())),
                        .urgency = Urgency::runners});
  if (reply) {
    co_return Removal::removed;
  }
  if (reply.error().paced) {
    co_return Removal::postponed;
  }
  if (const int status = reply.error().status; status == 404 || status == 422) {
    co_return status == 404 ? Removal::absent : Removal::busy;
  }
  co_return reply.error();
}

}  // namespace autoscaler::github
