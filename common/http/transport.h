#pragma once

#include "common/async/task.h"
#include "common/http/message.h"
#include "common/result.h"

namespace autoscaler::http {

// A call that had less time than this shows nothing about the network by running out of it.
inline constexpr Duration least_stall = 2s;

// The network, as every outgoing call sees it.
class Transport {
 public:
  virtual ~Transport() = default;

  // Any status is a Response. An Error means that no whole reply came, so a write may or may not
  // have happened. Its code tells timed_out, message_size, and not_connected for one that was never
  // sent. Redirects are not followed.
  virtual Task<Result<Response>> send(Request request, CallOptions options) = 0;

  // Later calls use no connection that is open now. A call that times out does this by itself.
  virtual void drop_idle_connections() {}
};

}  // namespace autoscaler::http
