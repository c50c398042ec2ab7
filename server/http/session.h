#pragma once

#include <boost/asio/ip/tcp.hpp>

#include "server/http/listener.h"

// One connection, from accept to close. Only the listener uses this.
namespace autoscaler::server {

struct SessionContext {
  Loop* loop;
  Limits limits;
  ConnectionTable connections;
  Listener::Handler handler;
  bool draining = false;
};

// `tls` is null for plain HTTP. `context` must outlive the task.
Task<> serve_connection(SessionContext* context, boost::asio::ip::tcp::socket socket,
                        TlsContext tls);

}  // namespace autoscaler::server
