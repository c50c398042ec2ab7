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

}  // namespace autoscaler::github
