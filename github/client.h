#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "common/formats/json.h"
#include "github/auth/app_auth.h"
#include "github/rest.h"

namespace autoscaler::github {

// The REST API under one set of credentials, of whichever kind. `transport` must outlive it.
class Client {
 public:
  Client(Loop& loop, http::Transport& transport, const Config& config);

  Url url(const std::string& path, std::string query = {}) const {
    return rest_.url(path, std::move(query));
  }

  // Makes a call about something that `owner` owns, or with no owner, about the App itself.
  Task<ApiResult<Reply>> call(std::optional<Owner> owner, Call call);

  // Takes the credentials and authorities of `config` for every later call.
  void reconfigure(const Config& config);

  // Why GitHub has refused the credentials, or "" if it took them last time.
  const std::string& refusal() const { return refusal_; }

  // Whether `config` has its URLs and credentials, and so its rate limit.
  bool uses(const Config& config) const;

  const std::string& runner_url() const { return runner_url_; }
  bool is_app() const { return app_ != nullptr; }

  // Whether no work goes on behind its callers' backs, so that it may be destroyed.
  bool idle() const { return (!app_ || app_->idle()) && former_apps_.empty(); }

 private:
  bool has_credentials(const Credentials& credentials) const;

  Loop& loop_;
  Rest rest_;
  std::string runner_url_;
  std::shared_ptr<AppAuth> app_;
  std::vector<std::shared_ptr<AppAuth>> former_apps_;  // Their calls may still be under way.
  Caller fixed_;                                       // Used when there is no App.
  std::string refusal_;
};

// Such as "orgs/acme", escaped for Client::url().
std::string scope_path(const Scope& scope);

// Client::call(), with the reply parsed.
Task<ApiResult<json::Document>> fetch_json(Client* client, std::optional<Owner> owner, Call call);

}  // namespace autoscaler::github
