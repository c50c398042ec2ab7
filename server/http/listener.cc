#include "server/http/listener.h"

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/ip/v6_only.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/use_awaitable.hpp>

#include "common/log.h"
#include "server/http/session.h"

namespace autoscaler::server {
namespace {

namespace asio = boost::asio;
using asio::ip::tcp;
using boost::system::error_code;

std::vector<tcp::endpoint> endpoints_for(asio::io_context& context, const ListenAddress& address,
                                         error_code& error) {
  if (address.host.empty()) {
    // The first takes IPv4 too; the second is for machines without IPv6.
    return {{tcp::v6(), address.port}, {tcp::v4(), address.port}};
  }
  std::vector<tcp::endpoint> endpoints;
  for (const auto& entry :
       tcp::resolver(context).resolve(address.host, std::to_string(address.port), error)) {
    // IPv4 first, since that is where clients look for "localhost".
    const bool ipv4 = entry.endpoint().address().is_v4();
    endpoints.insert(ipv4 ? endpoints.begin() : endpoints.end(), entry.endpoint());
  }
  return endpoints;
}

error_code bind_and_listen(tcp::acceptor& acceptor, const tcp::endpoint& endpoint) {
  try {
    acceptor = tcp::acceptor(acceptor.get_executor(), endpoint.protocol());
    acceptor.set_option(tcp::acceptor::reuse_address(true));
    if (endpoint.address().is_v6()) {
      acceptor.set_option(asio::ip::v6_only(false));
    }
    acceptor.bind(endpoint);
    acceptor.listen();
    return {};
  } catch (const boost::system::system_error& error) {
    return error.code();
  }
}

}  // namespace

struct Listener::Impl {
  Task<> accept_forever() {
    while (true) {
      error_code error;
      auto socket =
          co_await acceptor.async_accept(asio::redirect_error(asio::use_awaitable, error));
      if (!error) {
        shared.loop->spawn(serve_connection(&shared, std::move(socket), tls));
      } else {
        // Out of descriptors, most likely. Retrying at once would spin.
        log::warn("cannot accept a connection", {{"cause", error.message()}});
        co_await shared.loop->sleep(250ms);
      }
    }
  }

  SessionContext shared;
  tcp::acceptor acceptor;
  TlsContext tls;
};

Listener::Listener(Loop& loop, const Limits& limits, Handler handler)
    : impl_(std::make_unique<Impl>(
          SessionContext{&loop, limits, ConnectionTable(limits), std::move(handler)},
          tcp::acceptor(loop.context()))) {}

Listener::~Listener() = default;

void Listener::set_tls(TlsContext context) {
  impl_->tls = std::move(context);
}

Result<ListenAddress> Listener::listen(const ListenAddress& address) {
  Loop& loop = *impl_->shared.loop;
  error_code error;
  for (const tcp::endpoint& endpoint : endpoints_for(loop.context(), address, error)) {
    error = bind_and_listen(impl_->acceptor, endpoint);
    if (!error) {
      loop.spawn(impl_->accept_forever());
      return ListenAddress{address.host, impl_->acceptor.local_endpoint().port()};
    }
    if (error == asio::error::address_in_use) {
      break;
    }
  }
  return failure("cannot listen on {}: {}", address.str(), error.message());
}

void Listener::drain() {
  impl_->shared.draining = true;
}

bool Listener::busy() const {
  return impl_->shared.connections.busy();
}

}  // namespace autoscaler::server
