#include "github/auth/credentials.h"

#include <algorithm>

#include "common/formats/base64.h"
#include "common/formats/pem.h"
#include "common/http/message.h"
#include "github/api_url.h"

namespace autoscaler::github {
namespace {

struct SecretKeys {
  std::string_view operator[](std::string_view key) const {
    const auto found = data.find(key);
    return found != data.end() ? trim(found->second.reveal()) : "";
  }

  const std::map<std::string, Secret, std::less<>>& data;
};

Error blame(std::string_view key, const Error& error) {
  return failure("{}: {}", key, error.message);
}

Result<Credentials> app_in(SecretKeys keys) {
  const auto id = parse_app_id(keys["github_app_id"]);
  if (!id) {
    return blame("github_app_id", id.error());
  }
  AppCredentials app{.id = *id};
  if (const auto text = given_id(keys["github_app_installation_id"]); !text.empty()) {
    const auto installation = parse_installation_id(text);
    if (!installation) {
      return blame("github_app_installation_id", installation.error());
    }
    app.installation = *installation;
  }
  const std::string pem = find_pem(keys["github_app_private_key"]);
  auto key = pem.empty() ? Error{"it must hold the App's key itself, not a path"}
                         : pem::private_key(pem, pem::KeyType::rsa);
  if (!key) {
    return blame("github_app_private_key", key.error());
  }
  app.private_key = std::move(*key);
  return Credentials(std::move(app));
}

Result<Credentials> credentials_in(SecretKeys keys) {
  if (!keys["github_token"].empty()) {
    const auto token = parse_token(keys["github_token"]);
    if (!token) {
      return blame("github_token", token.error());
    }
    return Credentials(*token);
  }
  if (given_id(keys["github_app_id"]).empty()) {
    return Error{"it has neither github_token nor github_app_id"};
  }
  return app_in(keys);
}

Result<Url> api_root_in(SecretKeys keys, const Site& site) {
  const bool enterprise = !keys["github_enterprise_url"].empty();
  const std::string_view key = enterprise ? "github_enterprise_url" : "github_url";
  if (keys[key].empty()) {
    return site.api_root;
  }
  auto root = enterprise ? enterprise_api_root(keys[key]) : api_root(keys[key]);
  if (root && !is_allowed(*root, site)) {
    root = failure("{} is neither the service's GitHub, {}, nor in --allowed-github-hosts",
                   root->origin(), site.api_root.origin());
  }
  return root ? root : blame(key, root.error());
}

}  // namespace

std::string_view given_id(std::string_view text) {
  return trim(text) == "0" ? "" : trim(text);
}

Result<FixedCredentials> parse_token(std::string_view text) {
  if (!http::is_valid_token(trim(text))) {
    return Error{"it must be one token, without spaces or line breaks"};
  }
  return FixedCredentials{http::bearer_authorization(Secret(std::string(trim(text))))};
}

Result<AppId> parse_app_id(std::string_view text) {
  const bool is_client_id = text.starts_with("Iv") && http::is_valid_token(text);
  if (!is_client_id && parse_integer(text).value_or(0) <= 0) {
    return Error{
        "it must be the App ID (a number) or the Client ID (Iv...) from the App's settings"};
  }
  return AppId(std::string(text));
}

Result<InstallationId> parse_installation_id(std::string_view text) {
  const std::int64_t id = parse_integer(text).value_or(0);
  if (id <= 0) {
    return Error{"it must be a number; omit it to have the installation found"};
  }
  return InstallationId(id);
}

std::string find_pem(std::string_view text) {
  const auto is_pem = [](std::string_view s) { return s.find("-----") != std::string_view::npos; };
  const std::string pem = is_pem(text) ? std::string(text) : decode_base64(trim(text)).value_or("");
  return is_pem(pem) ? pem : "";
}

Result<Config> config_from_secret(const std::map<std::string, Secret, std::less<>>& data,
                                  const Site& site) {
  const auto root = api_root_in({data}, site);
  if (!root) {
    return root.error();
  }
  const auto credentials = credentials_in({data});
  if (!credentials) {
    return credentials.error();
  }
  const std::string_view given = SecretKeys{data}["github_runner_url"];
  const bool as_the_site = given.empty() && root->str() == site.api_root.str();
  const bool is_enterprise_url =
      given.empty() && !SecretKeys{data}["github_enterprise_url"].empty();
  return Config{*root, site.extra_authorities, *credentials,
                as_the_site ? site.runner_url : runner_url(*root, given, is_enterprise_url)};
}

bool is_allowed(const Url& root, const Site& site) {
  return root.origin() == site.api_root.origin() ||
         std::ranges::any_of(site.other_hosts, [&](const Url& allowed) {
           // People name github.com and SUB.ghe.com, whose APIs are on hosts of their own.
           const auto api = enterprise_api_root(allowed.origin());
           return (root.host == allowed.host || (api && root.host == api->host)) &&
                  (allowed.port.empty() || root.effective_port() == allowed.port);
         });
}

Result<Credentials> credentials_from_secret(
    const std::map<std::string, Secret, std::less<>>& data) {
  return credentials_in({data});
}

}  // namespace autoscaler::github
