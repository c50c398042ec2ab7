#pragma once

#include "runners/lifecycle/registration.h"
#include "scaling/accounts.h"

namespace autoscaler::runners {

// The way to GitHub for a runner. Its arguments must outlive it.
class Access {
 public:
  Access(scaling::Accounts& accounts, const scaling::Settings& settings)
      : accounts_(accounts), settings_(settings) {}

  // Why its namespace may not serve its scope, or "". A pod's scope is only what its variables say,
  // so the check of its template is not enough.
  std::string refusal(const RegistrationScope& registration) const {
    return scaling::tenancy_refusal(settings_.scope_grants, registration.ns, registration.scope);
  }

  // The account is never null.
  Task<Result<scaling::AccountPtr>> open(RegistrationScope registration);

  // Where the runner registers. Unlike open(), it needs no credentials of the service's.
  Task<Result<std::string>> url_for(RegistrationScope registration);

  Task<Result<github::Removal>> remove(RegistrationScope registration, github::RunnerId id);

 private:
  scaling::Accounts& accounts_;
  const scaling::Settings& settings_;
};

}  // namespace autoscaler::runners
