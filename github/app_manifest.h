#pragma once

// GitHub's way for a program to have a person create an App.

#include <optional>

#include "common/async/task.h"
#include "common/http/transport.h"
#include "github/config.h"

namespace autoscaler::github {

struct AppWish {
  Owner organization;
  std::string name;
  Grants permissions;
  std::optional<Url> webhook;  // It gets workflow_job events.
};

struct NewApp {
  AppId id;
  Url page;  // At GitHub.
  Secret private_key;
  Secret webhook_secret;  // Empty if it has no webhook.
};

// A browser posts the manifest there, as the field `manifest`. GitHub then sends it on to
// `redirect`, with `state` and a `code`.
std::string registration_page(const Site& site, const Owner& organization,
                              const std::string& state);
std::string app_manifest(const Site& site, const AppWish& wish, const std::string& redirect);

// A code works once, and for an hour.
Task<Result<NewApp>> redeem(http::Transport* transport, Site site, Secret code);

}  // namespace autoscaler::github
