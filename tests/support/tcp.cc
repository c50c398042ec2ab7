#include "tests/support/tcp.h"

#include <array>

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/read_until.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/asio/write.hpp>

#include "common/http/url.h"

namespace autoscaler::test {

namespace asio = boost::asio;
using asio::ip::tcp;

std::uint16_t port_of(const std::string& url) {
  return static_cast<std::uint16_t>(std::stoi(Url::parse(url)->port));
}

RawClient::RawClient(std::uint16_t port) : fd_(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
  const tcp::endpoint server(asio::ip::address_v4::loopback(), port);
  if (::connect(fd_, server.data(), static_cast<socklen_t>(server.size())) != 0) {
    ::close(fd_);
    throw std::runtime_error("cannot connect");
  }
  const int on = 1;
  ::setsockopt(fd_, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
}

RawClient::~RawClient() {
  ::close(fd_);
}

void RawClient::send(const std::string& bytes) {
  unsent_ += bytes;
  received();
}

const std::string& RawClient::received() {
  if (!unsent_.empty()) {
    const ssize_t sent = ::send(fd_, unsent_.data(), unsent_.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
    unsent_.erase(0, static_cast<std::size_t>(std::max<ssize_t>(sent, 0)));
  }
  std::array<char, 4096> block{};
  ssize_t length = 0;
  while ((length = ::recv(fd_, block.data(), block.size(), MSG_DONTWAIT)) > 0) {
    received_.append(block.data(), static_cast<std::size_t>(length));
  }
  closed_ = closed_ || length == 0 || errno != EAGAIN;
  return received_;
}

bool RawClient::closed() {
  received();
  return closed_;
}

struct Relay::Impl {
  using Socket = std::shared_ptr<tcp::socket>;

  Task<> accept_forever() {
    while (true) {
      const auto client = track(co_await acceptor.async_accept(asio::use_awaitable));
      if (open) {
        loop.spawn(connect(client));
      }
    }
  }

  Task<> connect(Socket client) {
    boost::system::error_code error;
    auto token = asio::redirect_error(asio::use_awaitable, error);
    std::uint16_t port = target;
    if (port == 0) {
      std::string head;
      co_await asio::async_read_until(*client, asio::dynamic_buffer(head), "\r\n\r\n", token);
      constexpr std::string_view prefix = "CONNECT 127.0.0.1:";
      if (!head.starts_with(prefix)) {
        co_return;
      }
      port = static_cast<std::uint16_t>(std::stoi(head.substr(prefix.size())));
      constexpr std::string_view established = "HTTP/1.1 200 OK\r\n\r\n";
      co_await asio::async_write(*client, asio::buffer(established), token);
    }
    destinations.push_back(port);
    const auto server = track(tcp::socket(loop.context()));
    co_await server->async_connect({asio::ip::address_v4::loopback(), port}, token);
    loop.spawn(copy(client, server));
    loop.spawn(copy(server, client));
  }

  Task<> copy(Socket from, Socket to) const {
    const int stalls_before = stalls;
    boost::system::error_code error;
    auto token = asio::redirect_error(asio::use_awaitable, error);
    error = to->set_option(tcp::no_delay(true), error);
    std::vector<char> block(64U << 10U);
    while (!error) {
      const std::size_t length = co_await from->async_read_some(asio::buffer(block), token);
      if (!error && stalls == stalls_before) {
        co_await asio::async_write(*to, asio::buffer(block, length), token);
      }
    }
    if (stalls == stalls_before) {
      error = to->close(error);
    }
  }

  Socket track(tcp::socket socket) {
    auto shared = std::make_shared<tcp::socket>(std::move(socket));
    std::erase_if(sockets, [](const auto& weak) { return weak.expired(); });
    sockets.push_back(shared);
    return shared;
  }

  Loop& loop;
  std::uint16_t target;
  tcp::acceptor acceptor{loop.context(), {asio::ip::address_v4::loopback(), 0}};
  bool open = true;
  int stalls = 0;
  std::vector<std::uint16_t> destinations;
  std::vector<std::weak_ptr<tcp::socket>> sockets;
};

Relay::Relay(Loop& loop, std::uint16_t target) : impl_(std::make_unique<Impl>(loop, target)) {
  loop.spawn(impl_->accept_forever());
}

Relay::~Relay() = default;

std::uint16_t Relay::port() const {
  return impl_->acceptor.local_endpoint().port();
}

const std::vector<std::uint16_t>& Relay::destinations() const {
  return impl_->destinations;
}

void Relay::stall() {
  ++impl_->stalls;
}

void Relay::set_open(bool open) {
  impl_->open = open;
  for (const auto& weak : impl_->sockets) {
    if (const auto socket = weak.lock(); socket && !open) {
      socket->close();
    }
  }
}

}  // namespace autoscaler::test
