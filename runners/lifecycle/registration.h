#pragma once

#include <optional>

#include "github/types.h"
#include "k8s/object.h"

namespace autoscaler::runners {

// Where a runner registers, and with whose credentials.
struct RegistrationScope {
  k8s::Namespace ns;
  github::Scope scope;
  std::optional<k8s::ObjectKey> credentials;

  auto operator<=>(const RegistrationScope&) const = default;
};

// What a listing of GitHub's showed of a runner.
struct Sighting {
  Timestamp at;
  std::optional<github::Runner> runner;
};

}  // namespace autoscaler::runners
