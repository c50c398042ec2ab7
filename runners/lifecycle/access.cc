#include "runners/lifecycle/access.h"

namespace autoscaler::runners {

Task<Result<scaling::AccountPtr>> Access::open(RegistrationScope registration) {
  if (std::string cause = refusal(registration); !cause.empty()) {
    co_return Error{std::move(cause)};
  }
  auto account = co_await accounts_.borrow(registration.credentials);
  if (account && *account == nullptr) {
    co_return Error{
        "there are no GitHub credentials; give the service an App or a token, or set "
        "githubAPICredentialsFrom"};
  }
  co_return account;
}

Task<Result<std::string>> Access::url_for(RegistrationScope registration) {
  if (!registration.credentials) {
    co_return settings_.github_site.runner_url;
  }
  const auto account = co_await open(std::move(registration));
  co_return account ? Result<std::string>((*account)->client.runner_url()) : account.error();
}

Task<Result<github::Removal>> Access::remove(RegistrationScope registration, github::RunnerId id) {
  const auto account = co_await open(registration);
  if (!account) {
    co_return account.error();
  }
  const auto removal = co_await github::remove_runner(&(*account)->client, registration.scope, id);
  co_return removal ? Result<github::Removal>(*removal) : Error{removal.error().message};
}

}  // namespace autoscaler::runners
