#pragma once

#include <string_view>

#include "common/http/url.h"

namespace autoscaler::github {

// The root of the REST API, ending in a slash, from that root with or without the slash.
Result<Url> api_root(std::string_view url);

// The same from the address that people open in a browser: github.com, SUB.ghe.com or an Enterprise
// Server. The API's own address works too.
Result<Url> enterprise_api_root(std::string_view url);

// Where runners register, ending in a slash: `given`, else the site that the API belongs to, else
// github.com. `is_enterprise_url` says that the root came from enterprise_api_root().
std::string runner_url(const Url& api_root, std::string_view given, bool is_enterprise_url);

}  // namespace autoscaler::github
