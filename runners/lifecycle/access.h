#pragma once

#include "runners/lifecycle/pod.h"
#include "runners/lifecycle/registration.h"
#include "scaling/accounts.h"

namespace autoscaler::runners {

// The way to GitHub for a runner. A kind that brings its own address overrides open() and remove().
// Its arguments must outlive it.
class Access {
 public:
  Access(scaling::Accounts& accounts, const scaling::Settings& settings)
      : accounts_(accounts), settings_(settings) {}
  virtual ~Access() = default;
  Access(const Access&) = delete;
  Access& operator=(const Access&) = delete;

  // Why a runner may not be in its scope and group, or "". A pod's are only what its variables
  // say, so the check of its template is not enough.
  std::string refusal(const RunnerPod& pod) const {
    return pod.registration
               ? settings_.tenancy.refusal(pod.key.ns, pod.registration->scope, pod.group)
               : "";
  }
  // Whether some runners of the scope could be that namespace's, and whether all could.
  bool has_part_of_scope(const RegistrationScope& registration) const {
    return settings_.tenancy.allows_some_group(registration.ns, registration.scope);
  }
  bool has_whole_scope(const RegistrationScope& registration) const {
    return settings_.tenancy.allows_any_group(registration.ns, registration.scope);
  }

  // The account is never null. The first is for listing and removing, which are always allowed.
  virtual Task<Result<scaling::AccountPtr>> open(RegistrationScope registration);
  Task<Result<scaling::AccountPtr>> open_to_register(RegistrationScope registration,
                                                     github::GroupName group);

  // Where the runner registers. Unlike open(), it needs no credentials of the service's.
  Task<Result<std::string>> url_for(RegistrationScope registration);

  virtual Task<Result<github::Removal>> remove(RegistrationScope registration, github::RunnerId id);

 private:
  scaling::Accounts& accounts_;
  const scaling::Settings& settings_;
};

}  // namespace autoscaler::runners
