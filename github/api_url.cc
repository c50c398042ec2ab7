#include "github/api_url.h"

namespace autoscaler::github {

Result<Url> api_root(std::string_view url) {
  auto root = Url::parse(url);
  if (root && !root->query.empty()) {
    return Error{"the URL has a query; remove everything from the '?'"};
  }
  if (root && !root->path.ends_with('/')) {
    root->path += '/';
  }
  return root;
}

Result<Url> enterprise_api_root(std::string_view url) {
  auto root = api_root(url);
  if (!root || root->host.starts_with("api.") || root->host.find(".api.") != std::string::npos) {
    return root;
  }
  if (root->host == "github.com" || root->host.ends_with(".ghe.com")) {
    root->host.insert(0, "api.");
    root->path = "/";
  } else if (!root->path.ends_with("/api/v3/")) {
    root->path += "api/v3/";
  }
  return root;
}

std::string runner_url(const Url& api_root, std::string_view given, bool is_enterprise_url) {
  constexpr std::string_view server_path = "api/v3/";
  constexpr std::string_view api_host = "api.";
  // As in ARC, an enterprise URL overrides the others.
  if (!given.empty() && !is_enterprise_url) {
    return fmt::format("{}{}", given, given.ends_with('/') ? "" : "/");
  }
  Url site = api_root;
  if (site.path.ends_with(server_path)) {
    site.path.resize(site.path.size() - server_path.size());
  } else if (site.host.starts_with(api_host) &&
             (is_enterprise_url || site.host.ends_with(".ghe.com"))) {
    site.host.erase(0, api_host.size());
  } else {
    return "https://github.com/";  // As in ARC, which takes any other root for a proxy.
  }
  return site.str();
}

}  // namespace autoscaler::github
