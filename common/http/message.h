#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "common/strong_types.h"
#include "common/time.h"

// HTTP messages as plain values, for both the client and the server.
namespace autoscaler::http {

using Headers = std::vector<std::pair<std::string, std::string>>;

// The first header of that name, in any case.
std::optional<std::string_view> find_header(const Headers& headers, std::string_view name);

struct Request {
  std::string method = "GET";
  std::string url;  // On the server, the path and query.
  Headers headers;
  std::string body;
  bool is_local = false;  // On the server: both ends of its connection are loopback addresses.
};

struct Response {
  int status = 200;
  Headers headers;
  std::string body;
};

// How to reach a server and whom to trust. Keys and certificates are PEM.
struct ConnectionOptions {
  std::string authorities;
  bool trust_system_authorities = true;
  bool verify_server = true;
  std::string server_name;  // The name in the server's certificate, if it is not the URL's.
  std::string client_certificate;
  Secret client_key;
  Secret proxy_url;     // Overrides HTTPS_PROXY and NO_PROXY.
  bool direct = false;  // No proxy, whatever they say.
  bool refuses_link_local = false;
};

struct CallOptions {
  std::shared_ptr<const ConnectionOptions> connection;  // Null for the defaults.
  Duration timeout = 10s;
  std::size_t max_body_bytes = 8U << 20U;
  bool is_long_poll = false;  // It mostly waits, so it gets the least memory.
  // If set, gets the body of a 200 reply piece by piece. Returning false ends the call early.
  std::function<bool(std::string_view)> on_data;
  std::function<void()> on_open;  // If set, is called once the header of a 200 reply has come.
};

// The Authorization values for a token and for a password.
Secret bearer_authorization(const Secret& token);
Secret basic_authorization(std::string_view user, const Secret& password);

// Whether a token can go in a header: one line of visible ASCII.
bool is_valid_token(std::string_view token);

std::optional<std::int64_t> integer_header(const Response& response, std::string_view name);
std::optional<Duration> retry_after(const Response& response);

// The server's time, from the Date header.
std::optional<Timestamp> date_of(const Response& response);

// The "message" of a JSON error body, as GitHub and Kubernetes send it, else the body's start.
std::string error_message(const Response& response);

// "runner-autoscaler/VERSION".
std::string_view user_agent();

}  // namespace autoscaler::http
