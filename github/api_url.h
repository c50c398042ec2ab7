#pragma once

#include <string_view>

#include "common/url.h"

// Both return the root of the REST API, ending in a slash.
namespace autoscaler::github {

// From the root itself, with or without the slash.
Result<Url> api_root(std::string_view url);

// From the address that people open in a browser: github.com, SUB.ghe.com or an Enterprise Server.
// The API's own address works too.
Result<Url> enterprise_api_root(std::string_view url);

}  // namespace autoscaler::github
