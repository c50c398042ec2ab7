#pragma once

#include <map>
#include <memory>

#include "common/async/future.h"
#include "github/rest.h"

namespace autoscaler::github {

// Makes calls as a GitHub App: finds the installation for an owner, and keeps its token fresh.
// `rest` must outlive it.
class AppAuth {
 public:
  AppAuth(Loop& loop, Rest& rest, AppCredentials app);

  // Calls as the installation that covers `owner`.
  Task<ApiResult<Reply>> call_as_installation(Owner owner, Call call);

  // Calls as the App itself.
  Task<ApiResult<Reply>> call_as_app(Call call);

  const AppCredentials& credentials() const { return app_; }

  // Whether no token is being renewed, and no installation looked up.
  bool idle() const;

 private:
  struct Token {
    Secret authorization;
    MonoTime issued;
    MonoTime expires;
  };
  struct Installation {
    std::optional<Token> token;
    SingleFlight<ApiResult<Token>> minting;
    std::shared_ptr<Allowance> allowance;
  };
  struct Coverage {
    std::optional<ApiResult<InstallationId>> answer;
    MonoTime answered;
    SingleFlight<ApiResult<InstallationId>> lookup;
  };

  Task<ApiResult<Reply>> call_with(InstallationId id, Call call);
  Task<ApiResult<Token>> token_for(InstallationId id);
  Task<ApiResult<Token>> mint(InstallationId id);
  Task<ApiResult<InstallationId>> installation_of(Owner owner);
  Task<ApiResult<InstallationId>> look_up(Owner owner);
  Result<Secret> jwt();

  Loop& loop_;
  Rest& rest_;
  AppCredentials app_;
  std::shared_ptr<Allowance> app_allowance_ = std::make_shared<Allowance>(loop_);
  std::optional<Token> jwt_;
  Duration github_clock_lead_{};
  // Neither map loses entries, so references into them last across a wait.
  std::map<InstallationId, Installation> installations_;
  std::map<Owner, Coverage> owners_;
};

}  // namespace autoscaler::github
