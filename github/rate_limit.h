#pragma once

#include <cstdint>
#include <optional>

#include "common/async/backoff.h"
#include "common/http/message.h"

namespace autoscaler::github {

// From renewal on, they share a quarter of the hourly limit. Each stops earlier than the one before
// it, so that it cannot starve that one.
enum class Urgency : std::uint8_t {
  routing,  // A delivery is waiting.
  runners,  // A runner waits to be seen, or to leave.
  polling,  // A pull metric, which is all that its pool may scale by.
  renewal,  // A job is about to lose its reservation.
  replay,   // A job may be without one, or have the wrong one.
  spare,    // It can wait.
};

// What GitHub has said about one of a credential's rate limits. Calling while blocked risks a ban.
class RateLimit {
 public:
  // Takes note of a reply, and returns whether either kind of limit refused the call.
  bool observe(const http::Response& response, Urgency urgency, MonoTime now, WallTime wall_now);

  // How much longer such a call must wait; zero if it may go.
  Duration wait(Urgency urgency, MonoTime now) const;

  // Whether GitHub has named a limit. An Enterprise Server may have none.
  bool is_known() const { return limit_.has_value(); }

 private:
  // The background calls of one period.
  struct Window {
    MonoTime ends = MonoTime::min();
    std::int64_t calls = 0;
  };

  void count(const http::Response& response, Urgency urgency, MonoTime now, WallTime wall_now);

  std::optional<std::int64_t> limit_;
  std::int64_t remaining_ = 0;
  std::int64_t reset_ = 0;  // As GitHub sent it. It rises with each new hour.
  Window hour_;
  Window minute_;
  MonoTime blocked_until_ = MonoTime::min();
  Backoff secondary_{1min, 16min};
};

}  // namespace autoscaler::github
