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

Task<ApiResult<Reply>> Client::call(Owner owner, Call call) {
  return app_ ? app_->call_as_installation(std::move(owner), std::move(call))
              : rest_.send(std::move(call), fixed_);
}

}  // namespace autoscaler::github
