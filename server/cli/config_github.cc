#include <algorithm>
#include <array>

#include "common/files.h"
#include "common/formats/pem.h"
#include "common/http/hosts.h"
#include "github/api_url.h"
#include "github/auth/credentials.h"
#include "server/cli/config.h"

namespace autoscaler::server {
namespace {

using OptionalCredentials = std::optional<github::Credentials>;

// The value is a path if it begins with / or that file exists, else the key itself. Either may be
// in base64, as it is in a Secret's manifest.
Result<Secret> load_app_key(const Setting& setting) {
  const std::string value(trim(setting.value));
  const bool is_path = value.starts_with('/') || file_exists(value);
  const auto text = is_path ? read_file(value) : value;
  if (!text) {
    return setting.blame(text.error());
  }
  const std::string pem = github::find_pem(*text);
  if (pem.empty()) {
    return setting.blame(failure(
        "{}; give the .pem file from the App's settings, or its content",
        is_path ? "that file holds no PEM key" : "it is neither a file that exists nor a PEM key"));
  }
  auto key = pem::private_key(pem, pem::KeyType::rsa);
  return key ? key : setting.blame(key.error());
}

Result<OptionalCredentials> app_credentials(const Flags& flags) {
  const std::string_view id = github::given_id(flags["github-app-id"].value);
  const std::string_view installation = github::given_id(flags["github-app-installation-id"].value);
  const bool has_key = !trim(flags["github-app-private-key"].value).empty();
  if (id.empty() && installation.empty() && !has_key) {
    return OptionalCredentials();
  }
  if (id.empty() || !has_key) {
    return failure("the GitHub App is half configured; set {} too",
                   id.empty() ? "--github-app-id (GITHUB_APP_ID)"
                              : "--github-app-private-key (GITHUB_APP_PRIVATE_KEY)");
  }
  const auto app_id = github::parse_app_id(id);
  if (!app_id) {
    return flags["github-app-id"].blame(app_id.error());
  }
  github::AppCredentials app{.id = *app_id};
  if (!installation.empty()) {
    const auto installation_id = github::parse_installation_id(installation);
    if (!installation_id) {
      return flags["github-app-installation-id"].blame(installation_id.error());
    }
    app.installation = *installation_id;
  }
  auto key = load_app_key(flags["github-app-private-key"]);
  if (!key) {
    return key.error();
  }
  app.private_key = std::move(*key);
  return OptionalCredentials(std::move(app));
}

// In ARC's order: basic auth, token, App.
Result<OptionalCredentials> credentials_of(const Flags& flags) {
  const std::string_view user = trim(flags["github-basicauth-username"].value);
  if (!user.empty()) {
    const auto text = flags["github-basicauth-password"].value_or_file();
    if (!text) {
      return text.error();
    }
    if (const Secret password{std::string(trim(*text))}; !password.empty()) {
      return OptionalCredentials(
          github::FixedCredentials{http::basic_authorization(user, password)});
    }
  }
  const auto token_text = flags["github-token"].value_or_file();
  if (!token_text) {
    return token_text.error();
  }
  if (!trim(*token_text).empty()) {
    const auto token = github::parse_token(*token_text);
    if (!token) {
      return flags["github-token"].blame(token.error());
    }
    return OptionalCredentials(*token);
  }
  auto app = app_credentials(flags);
  // A password alone is no mistake: ARC's chart passes its controller's along.
  if (app && !*app && !user.empty()) {
    return flags["github-basicauth-username"].blame({"set --github-basicauth-password too"});
  }
  return app;
}

Result<Url> api_root_of(const Flags& flags) {
  const bool enterprise = !trim(flags["github-enterprise-url"].value).empty();
  const Setting& setting = flags[enterprise ? "github-enterprise-url" : "github-url"];
  const std::string_view url = trim(setting.value);
  auto root = enterprise ? github::enterprise_api_root(url)
                         : github::api_root(url.empty() ? "https://api.github.com" : url);
  return root ? root : setting.blame(root.error());
}

Result<github::Site> make_github_site(const Flags& flags) {
  const auto root = api_root_of(flags);
  if (!root) {
    return root.error();
  }
  const auto authorities = authorities_of(flags["github-ca-file"]);
  if (!authorities) {
    return authorities.error();
  }
  github::Site site{*root, *authorities};
  site.runner_url = github::runner_url(*root, trim(flags["runner-github-url"].value),
                                       !trim(flags["github-enterprise-url"].value).empty());
  const auto hosts = http::parse_hosts(flags["allowed-github-hosts"].value);
  if (!hosts) {
    return flags["allowed-github-hosts"].blame(hosts.error());
  }
  site.other_hosts = *hosts;
  return site;
}

constexpr std::array secret_flags{"github-app-id", "github-app-installation-id",
                                  "github-app-private-key", "github-token"};

// Where --github-secret-dir would hold the flag's value; "" if that does not apply.
std::string secret_file_for(const Flags& flags, std::string flag) {
  const std::string& folder = flags["github-secret-dir"].value;
  if (folder.empty() || !trim(flags[flag].value).empty()) {
    return "";
  }
  std::ranges::replace(flag, '-', '_');
  return folder + '/' + flag;
}

Result<Flags> with_secret_dir(Flags flags) {
  if (const Setting& folder = flags["github-secret-dir"];
      !folder.value.empty() && !file_exists(folder.value + "/.")) {
    return folder.blame(
        failure("{} is not a folder; mount the Secret there", describe_path(folder.value)));
  }
  for (const char* flag : secret_flags) {
    // A key that the Secret lacks has no file.
    if (const std::string file = secret_file_for(flags, flag); file_exists(file)) {
      auto content = read_file(file);
      if (!content) {
        return content.error();
      }
      flags.settings.at(flag) = {std::move(*content), file};
    }
  }
  return flags;
}

}  // namespace

Result<std::string> authorities_of(const Setting& file) {
  if (file.value.empty()) {
    return std::string();
  }
  const auto text = read_file(file.value);
  auto authorities = text ? pem::certificates(*text) : text;
  return authorities ? authorities : file.blame(authorities.error());
}

Result<GitHubSettings> make_github_settings(const Flags& flags) {
  const auto site = make_github_site(flags);
  if (!site) {
    return site.error();
  }
  const auto whole = with_secret_dir(flags);
  const auto credentials = whole ? credentials_of(*whole) : whole.error();
  if (!credentials) {
    return credentials.error();
  }
  GitHubSettings settings{*site};
  if (const OptionalCredentials& given = *credentials) {
    settings.config = {site->api_root, site->extra_authorities, *given, site->runner_url};
  }
  return settings;
}

std::vector<std::string> github_files_of(const Flags& flags) {
  std::vector<std::string> files{flags["github-ca-file"].value};
  for (const char* flag : secret_flags) {
    files.push_back(secret_file_for(flags, flag));
  }
  for (const char* flag : {"github-app-private-key", "github-token", "github-basicauth-password"}) {
    if (const std::string value(trim(flags[flag].value)); file_exists(value)) {
      files.push_back(value);
    }
  }
  std::erase(files, "");
  return files;
}

}  // namespace autoscaler::server
