#pragma once

#include <optional>
#include <string>

#include "common/strong_types.h"

namespace autoscaler::http {

// How a user's object says that its server is reached.
struct Route {
  struct Proxies {
    Secret http;  // URLs, with any password. Empty for none.
    Secret https;
    std::string exempt;  // As NO_PROXY.

    bool operator==(const Proxies&) const = default;
  };

  std::string authorities;         // PEM, trusted beside the system's.
  std::optional<Proxies> proxies;  // Absent for the service's own.

  bool operator==(const Route&) const = default;
};

}  // namespace autoscaler::http
