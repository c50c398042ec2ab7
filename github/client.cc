#include "github/client.h"

namespace autoscaler::github {

Client::Client(Loop& loop, http::Transport& transport, const Config& config)
    : rest_(loop, transport, config) {
  if (const auto* app = std::get_if<AppCredentials>(&config.credentials)) {
    app_.emplace(loop, rest_, *app);
  } else {
    fixed_ = {std::get<FixedCredentials>(config.credentials).authorization,
              std::make_shared<RateLimit>()};
  }
}

Task<ApiResult<Reply>> Client::call(std::optional<Owner> owner, Call call) {
  if (!app_) {
    return rest_.send(std::move(call), fixed_);
  }
  return owner ? app_->call_as_installation(std::move(*owner), std::move(call))
               : app_->call_as_app(std::move(call));
}

}  // namespace autoscaler::github
