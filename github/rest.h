#pragma once

#include <memory>
#include <optional>
#include <string>

#include "common/async/loop.h"
#include "common/http/transport.h"
#include "github/config.h"
#include "github/rate_limit.h"
#include "github/throttle.h"

namespace autoscaler::github {

struct ApiError {
  int status = 0;  // 0 when no reply came from GitHub.
  std::string message;
  bool rate_limited = false;
  bool paced = false;  // We held a write back, to keep under the secondary limit.
  std::optional<Timestamp> server_time;

  // This credential cannot reach the resource, though another might.
  bool out_of_reach() const { return !rate_limited && (status == 403 || status == 404); }
};

template <typename T>
using ApiResult = Result<T, ApiError>;

// A reply with the status that GitHub documents, or with 304 to a conditional call.
struct Reply {
  bool not_modified = false;
  std::string body;
  std::string etag;
  std::optional<Url> next_page;
  std::optional<std::string> scopes;  // Of a classic token.
};

struct Call {
  std::string method = "GET";
  Url url;
  std::string etag;  // Makes the call conditional.
  Urgency urgency = Urgency::routing;
  bool registers_runners = false;  // GitHub may have a separate limit for that.
  bool serves_one_runner = false;  // So it gives way to a token, which serves many.
  std::string body;                // JSON.
};

// What one credential may still do. GitHub counts the calls of each apart.
struct Allowance {
  explicit Allowance(Loop& loop) : throttle(loop) {}

  RateLimit& limit_for(const Call& call) {
    return call.registers_runners && !registrations_are_core ? registrations : core;
  }

  RateLimit core;
  RateLimit registrations;
  bool registrations_are_core = false;  // As the last reply to one said.
  Throttle throttle;
};

struct Caller {
  Secret authorization;
  std::shared_ptr<Allowance> allowance;
};

// What all calls to one GitHub have in common: headers, redirects, rate limits and errors.
// `transport` must outlive it.
class Rest {
 public:
  Rest(Loop& loop, http::Transport& transport, const Config& config);

  // `path` has no leading slash, and both it and `query` are already escaped.
  Url url(const std::string& path, std::string query = {}) const;

  // PEM, trusted beside the system's.
  const std::string& authorities() const { return connection_->authorities; }
  void trust(std::string authorities);

  // Waits for its turn. Fails at once, without a call, while the caller is rate-limited.
  Task<ApiResult<Reply>> send(Call call, Caller caller);

 private:
  Task<ApiResult<http::Response>> send_once(Call call, Caller caller);
  Task<ApiResult<http::Response>> send_in_turn(Call call, Caller caller);

  Loop& loop_;
  http::Transport& transport_;
  Url root_;
  std::shared_ptr<const http::ConnectionOptions> connection_;
};

}  // namespace autoscaler::github
