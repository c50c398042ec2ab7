#pragma once

#include <cstdint>
#include <optional>

#include "common/backoff.h"
#include "common/http.h"

namespace autoscaler::github {

// What GitHub has said about one credential's rate limits. Calling while blocked risks a ban.
class RateLimit {
 public:
  // Takes note of a reply, and returns whether either kind of limit refused the call.
  bool observe(const http::Response& response, MonoTime now, WallTime wall_now);

  // How much longer calls must wait; zero if they may go.
  Duration wait(MonoTime now) const;

 private:
  MonoTime blocked_until_ = MonoTime::min();
  Backoff secondary_{1min, 16min};
};

}  // namespace autoscaler::github
