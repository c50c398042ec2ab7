#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "common/result.h"

namespace autoscaler {

// An absolute http or https URL, without user or password.
struct Url {
  static Result<Url> parse(std::string_view text);

  // The scheme, host and port. Credentials meant for one origin go to no other.
  std::string origin() const;
  std::string str() const;
  std::string effective_port() const {
    const char* usual = scheme == "https" ? "443" : "80";
    return port.empty() ? usual : port;
  }

  std::string scheme;
  std::string host;  // Lower case; an IPv6 address is in brackets.
  std::string port;  // Empty for the scheme's default.
  std::string path;  // Encoded, as is the query.
  std::string query;
};

// Resolves a Location or Link target against the URL that returned it.
Result<Url> resolve_url(const Url& base, std::string_view reference);

// Escapes text for a path segment or a query value.
std::string percent_encode(std::string_view text);

// The decoded value of a field in a form or query; nothing if it is absent or badly escaped.
std::optional<std::string> form_field(std::string_view form, std::string_view name);

}  // namespace autoscaler
