#pragma once

#include <optional>
#include <utility>

#include "github/types.h"
#include "k8s/object.h"

namespace autoscaler::runners {

// Where a runner registers, and with whose credentials.
struct RegistrationScope {
  // Those with the same one share their calls to GitHub.
  using Key = std::pair<github::Scope, std::optional<k8s::ObjectKey>>;
  Key key() const { return {scope, credentials}; }

  k8s::Namespace ns;
  github::Scope scope;
  std::optional<k8s::ObjectKey> credentials;

  auto operator<=>(const RegistrationScope&) const = default;
};

// `secret` is empty for the service's own credentials.
inline RegistrationScope registration_of(const k8s::Namespace& ns, github::Scope scope,
                                         const std::string& secret) {
  return {
      ns, std::move(scope),
      secret.empty() ? std::nullopt : std::optional(k8s::ObjectKey{ns, k8s::ObjectName(secret)})};
}

}  // namespace autoscaler::runners
