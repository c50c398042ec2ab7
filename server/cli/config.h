#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "common/log.h"
#include "github/config.h"
#include "k8s/auth/config.h"
#include "scaling/module_type.h"
#include "scaling/settings.h"
#include "server/cli/flags.h"
#include "server/http/listen_address.h"

namespace autoscaler::server {

struct GitHubSettings {
  github::Site site;
  std::optional<github::Config> config;  // Absent without credentials.
};

// The flags, checked and typed.
struct Config {
  ListenAddress webhook_address;
  std::optional<ListenAddress> metrics_address;
  bool status_open = false;
  std::string tls_certificate_file;  // Empty for plain HTTP, as is the key.
  std::string tls_key_file;
  std::vector<Secret> webhook_secrets;
  std::string webhook_token_file;  // Where those came from, if from a file.
  std::string webhook_secret_file;
  bool allows_unsigned = false;
  Duration shutdown_delay{};
  Duration idle_timeout{};
  std::vector<std::string> unknown_variables;
  log::Level log_level = log::Level::info;
  log::Format log_format = log::Format::text;
  k8s::ConfigSearch kubernetes;
  std::optional<github::Config> github;  // Absent without credentials.
  // The files that it may come from, and how to read it again. That blocks.
  std::vector<std::string> github_files;
  std::function<Result<GitHubSettings>()> read_github;
  scaling::Settings scaling;
  bool registers_runners = false;  // A controller would, with the credentials above.
  bool uses_own_credentials = false;
  github::Grants app_needs;
  std::vector<scaling::ModuleFactory> modules;  // Those that the controllers need.
};

using ModuleTypes = std::span<const scaling::ModuleType>;

// Each error names the flag or variable, the cause and the fix. They block to read keys.
Result<Config> make_config(Flags flags, const Environment& environment, ModuleTypes modules);
Result<GitHubSettings> make_github_settings(const Flags& flags);
std::vector<std::string> github_files_of(const Flags& flags);

// Fails if the service would take deliveries from anyone, and has not been told that it may.
Result<> require_secret(const Config& config);

// The same if it would register runners for anyone.
Result<> require_tenancy(const Config& config);

// The pod's or the context's, else the first that is watched, else "default".
k8s::Namespace own_namespace(const Config& config, const k8s::Config& cluster);

// The certificates in the file that a flag names; "" if it names none. It blocks.
Result<std::string> authorities_of(const Setting& file);

}  // namespace autoscaler::server
