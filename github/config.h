#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "common/http/url.h"
#include "github/types.h"

namespace autoscaler::github {

// A token or a password, as the value of the Authorization header.
struct FixedCredentials {
  Secret authorization;
};

// The permissions of an App, by GitHub's names.
enum class Access : std::uint8_t { read, write };
using Grants = std::map<std::string_view, Access>;
inline constexpr std::string_view runners_permission = "organization_self_hosted_runners";

using AppId = Name<struct AppIdTag>;  // The numeric App id or the client id.

struct AppCredentials {
  AppId id;
  std::optional<InstallationId> installation;
  Secret private_key;  // As pem::private_key() returns it.

  bool operator==(const AppCredentials&) const = default;
};

using Credentials = std::variant<FixedCredentials, AppCredentials>;

struct Config {
  Url api_root;
  std::string extra_authorities;  // PEM, trusted beside the system's.
  Credentials credentials;
  std::string runner_url;  // Where its runners register, ending in a slash.
};

// The service's GitHub, and where else credentials that users bring may point.
struct Site {
  Url api_root;
  std::string extra_authorities;
  std::vector<Url> other_hosts;  // Only the host counts, and the port if it has one.
  std::string runner_url;
};

}  // namespace autoscaler::github
