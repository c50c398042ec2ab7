#pragma once

#include <optional>
#include <string>
#include <variant>

#include "common/url.h"
#include "github/types.h"

namespace autoscaler::github {

// A token or a password, as the value of the Authorization header.
struct FixedCredentials {
  Secret authorization;
};

using AppId = Name<struct AppIdTag>;  // The numeric App id or the client id.

struct AppCredentials {
  AppId id;
  std::optional<InstallationId> installation;
  Secret private_key;  // As pem::private_key() returns it.
};

using Credentials = std::variant<FixedCredentials, AppCredentials>;

struct Config {
  Url api_root;
  std::string extra_authorities;  // PEM, trusted beside the system's.
  Credentials credentials;
};

}  // namespace autoscaler::github
