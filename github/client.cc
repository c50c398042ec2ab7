#include "github/client.h"

namespace autoscaler::github {

Client::Client(Loop& loop, http::Transport& transport, const Config& config)
    : loop_(loop), rest_(loop, transport, config), runner_url_(config.runner_url) {
  reconfigure(config);
}

void Client::reconfigure(const Config& config) {
  rest_.trust(config.extra_authorities);
  if (has_credentials(config.credentials)) {
    return;
  }
  if (app_) {
    former_apps_.push_back(std::exchange(app_, nullptr));
  }
  std::erase_if(former_apps_, [](const auto& app) { return app.use_count() == 1 && app->idle(); });
  refusal_.clear();
  if (const auto* app = std::get_if<AppCredentials>(&config.credentials)) {
    app_ = std::make_shared<AppAuth>(loop_, rest_, *app);
  } else {
    fixed_ = {std::get<FixedCredentials>(config.credentials).authorization,
              std::make_shared<Allowance>(loop_)};
  }
}

Task<ApiResult<Reply>> Client::call(std::optional<Owner> owner, Call call) {
  const std::shared_ptr<AppAuth> app = app_;
  ApiResult<Reply> reply = Reply();
  if (!app) {
    reply = co_await rest_.send(std::move(call), fixed_);
  } else if (owner) {
    reply = co_await app->call_as_installation(std::move(*owner), std::move(call));
  } else {
    reply = co_await app->call_as_app(std::move(call));
  }
  if (reply || reply.error().status == 401) {
    refusal_ = reply ? "" : reply.error().message;
  }
  co_return reply;
}

bool Client::uses(const Config& config) const {
  return url("").str() == config.api_root.str() && runner_url_ == config.runner_url &&
         rest_.authorities() == config.extra_authorities && has_credentials(config.credentials);
}

bool Client::has_credentials(const Credentials& credentials) const {
  if (const auto* app = std::get_if<AppCredentials>(&credentials)) {
    return app_ && app_->credentials() == *app;
  }
  return !app_ && fixed_.allowance &&
         fixed_.authorization == std::get<FixedCredentials>(credentials).authorization;
}

std::string scope_path(const Scope& scope) {
  if (const auto* repository = std::get_if<Repository>(&scope)) {
    return fmt::format("repos/{}/{}", percent_encode(repository->owner.str()),
                       percent_encode(repository->name.str()));
  }
  if (const auto* organization = std::get_if<Owner>(&scope)) {
    return "orgs/" + percent_encode(organization->str());
  }
  return "enterprises/" + percent_encode(std::get<EnterpriseSlug>(scope).str());
}

Task<ApiResult<json::Document>> fetch_json(Client* client, std::optional<Owner> owner, Call call) {
  const auto reply = co_await client->call(std::move(owner), std::move(call));
  if (!reply) {
    co_return reply.error();
  }
  auto document = json::Document::parse(reply->body);
  if (!document) {
    co_return ApiError{.message = "GitHub's reply is " + document.error().message};
  }
  co_return std::move(*document);
}

}  // namespace autoscaler::github
