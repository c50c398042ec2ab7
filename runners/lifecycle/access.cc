#include "runners/lifecycle/access.h"

namespace autoscaler::runners {

Task<Result<scaling::AccountPtr>> Access::open(RegistrationScope registration) {
  auto account = co_await accounts_.borrow(registration.credentials);
  if (account && *account == nullptr) {
    co_return Error{
        "there are no GitHub credentials; give the service an App or a token, or name a Secret in "
        "the pool's githubAPICredentialsFrom or tokenRef"};
  }
  co_return account;
}

Task<Result<scaling::AccountPtr>> Access::open_to_register(RegistrationScope registration,
                                                           github::GroupName group) {
  if (std::string cause = settings_.tenancy.refusal(registration.ns, registration.scope, group);
      !cause.empty()) {
    co_return Error{std::move(cause)};
  }
  auto account = co_await open(registration);
  // The service starts without that choice if it has no credentials, and they may come later.
  if (account && !registration.credentials && !settings_.lends_credentials()) {
    co_return Error{std::string(scaling::credentials_not_lent)};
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
