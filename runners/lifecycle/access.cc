#include "runners/lifecycle/access.h"

namespace autoscaler::runners {

Task<Result<scaling::AccountPtr>> Access::open(Home home) {
  if (std::string cause = refusal(home); !cause.empty()) {
    co_return Error{std::move(cause)};
  }
  auto account = co_await accounts_.borrow(home.credentials);
  if (account && *account == nullptr) {
    co_return Error{
        "there are no GitHub credentials; give the service an App or a token, or set "
        "githubAPICredentialsFrom"};
  }
  co_return account;
}

Task<Result<std::string>> Access::url_for(Home home) {
  if (!home.credentials) {
    co_return settings_.github_site.runner_url;
  }
  const auto account = co_await open(std::move(home));
  co_return account ? Result<std::string>((*account)->client.runner_url()) : account.error();
}

}  // namespace autoscaler::runners
