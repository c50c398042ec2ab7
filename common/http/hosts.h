#pragma once

// The hosts that users name, and those that they may.

#include <span>
#include <vector>

#include "common/http/url.h"
#include "common/strong_types.h"

namespace autoscaler::http {

// From HOST or HOST:PORT, with commas between them. Only the host counts, and the port if it has
// one.
Result<std::vector<Url>> parse_hosts(std::string_view list);
bool is_among(const Url& url, std::span<const Url> hosts);

struct Proxy {
  // From a URL that may have a user and password. As in Go and curl, it may lack "http://". An
  // error quotes nothing.
  static Result<Proxy> parse(std::string text);

  // As curl takes it.
  Secret url() const;

  Url address;
  Secret user;  // "NAME:PASSWORD@", escaped; or empty.
};

}  // namespace autoscaler::http
