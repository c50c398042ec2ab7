#pragma once

#include <memory>
#include <optional>
#include <string>

#include "common/async/loop.h"
#include "common/http/transport.h"
#include "github/config.h"
#include "github/rate_limit.h"

namespace autoscaler::github {

struct ApiError {
  int status = 0;  // 0 when no reply came.
  std::string message;
  bool rate_limited = false;
  bool paced = false;  // We held a write back, to keep under the secondary limit.
  std::optional<Timestamp> server_time;

  // This credential cannot reach the resource, though another might.
  bool out_of_reach() const { return !rate_limited && (status == 403 || status == 404); }
};

template <typename T>
using ApiResult = Result<T, ApiError>;

// A reply of 2xx, or of 304 to a conditional call.
struct Reply {
  bool not_modified = false;
  std::string body;
  std::string etag;
  std::optional<Url> next_page;
};

struct Call {
  std::string method = "GET";
  Url url;
  std::string etag;  // Makes the call conditional.
  Urgency urgency = Urgency::routing;
  bool registers_runners = false;  // GitHub has a separate limit for that.
};

// Who is calling. GitHub counts calls per credential, so each has its own limit.
struct Caller {
  Secret authorization;
  std::shared_ptr<RateLimit> limit;
};

// What all calls to one GitHub have in common: headers, redirects, rate limits and errors.
// `transport` must outlive it.
class Rest {
 public:
  Rest(Loop& loop, http::Transport& transport, const Config& config);

  // `path` has no leading slash, and both it and `query` are already escaped.
  Url url(const std::string& path, std::string query = {}) const;

  // Fails at once, without a call, while the caller is rate-limited.
  Task<ApiResult<Reply>> send(Call call, Caller caller);

 private:
  Task<ApiResult<http::Response>> send_once(Call call, Caller caller);

  Loop& loop_;
  http::Transport& transport_;
  Url root_;
  std::shared_ptr<const http::ConnectionOptions> connection_;
};

}  // namespace autoscaler::github
