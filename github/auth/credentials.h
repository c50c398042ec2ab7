#pragma once

#include <map>
#include <string>
#include <string_view>

#include "github/config.h"

// Credentials as people store them. None of these reads a file, and no error quotes a secret.
namespace autoscaler::github {

// Trimmed, and empty for the id 0, which ARC takes for none.
std::string_view given_id(std::string_view text);

Result<FixedCredentials> parse_token(std::string_view text);
Result<AppId> parse_app_id(std::string_view text);
Result<InstallationId> parse_installation_id(std::string_view text);

// The PEM in `text`, which may be in base64 as it is in a Secret's manifest; "" if there is none.
std::string find_pem(std::string_view text);

// From the keys of a Secret that githubAPICredentialsFrom names. Whoever wrote it is not trusted
// with the service's files or network, so it can name no path, and no host outside `site`.
Result<Config> config_from_secret(const std::map<std::string, Secret, std::less<>>& data,
                                  const Site& site);

// The same for a Secret that names no address.
Result<Credentials> credentials_from_secret(const std::map<std::string, Secret, std::less<>>& data);
// Whether `root` is the site's own, or on one of its other hosts.
bool is_allowed(const Url& root, const Site& site);

}  // namespace autoscaler::github
