#pragma once

#include <functional>
#include <memory>

#include "common/async/loop.h"
#include "common/http/message.h"
#include "server/http/connection_table.h"
#include "server/http/listen_address.h"
#include "server/http/tls_context.h"

namespace autoscaler::server {

// An HTTP/1.1 server. It owns the sockets, limits and deadlines; the handler sees whole requests.
class Listener {
 public:
  // The body stops counting against the limits once the handler has it, so a handler that waits
  // lets go of the body first.
  using Handler = std::function<Task<http::Response>(http::Request)>;

  Listener(Loop& loop, const Limits& limits, Handler handler);
  ~Listener();
  Listener(const Listener&) = delete;
  Listener& operator=(const Listener&) = delete;

  // New connections use this context. Null means plain HTTP.
  void set_tls(TlsContext context);

  // Starts accepting, and returns the address with the port that was bound. Call it once.
  Result<ListenAddress> listen(const ListenAddress& address);

  // From now on, each connection closes after its next reply.
  void drain();

  // Whether any request has begun and is not yet answered.
  bool busy() const;

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace autoscaler::server
