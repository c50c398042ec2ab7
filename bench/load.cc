#include "bench/load.h"

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/ssl.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http.hpp>

#include "common/async/task.h"

namespace autoscaler::bench {
namespace {

namespace asio = boost::asio;
using asio::use_awaitable;
using asio::ip::tcp;
using SteadyClock = std::chrono::steady_clock;

constexpr Duration time_limit = 3min;

class Client {
 public:
  explicit Client(const Load& load) : load_(load) {}

  LoadResult run() {
    std::vector<std::unique_ptr<Connection>> connections(
        static_cast<std::size_t>(load_.connections));
    if (load_.interval > 0s) {
      for (auto& connection : connections) {
        connection = std::make_unique<Connection>(context_, tls_);
        asio::co_spawn(context_, connect(connection.get()), asio::detached);
      }
      context_.run_for(time_limit);
      context_.restart();
    }
    for (auto& connection : connections) {
      asio::co_spawn(context_, work(std::move(connection)), asio::detached);
    }
    began_ = SteadyClock::now();
    context_.run_for(time_limit);
    result_.seconds = std::chrono::duration<double>(SteadyClock::now() - began_).count();
    result_.failed = std::max(taken_, load_.repeat_for > 0s ? 0 : load_.items.size()) - succeeded_;
    return std::move(result_);
  }

 private:
  struct Connection {
    Connection(asio::io_context& context, asio::ssl::context& tls) : stream(context, tls) {}

    asio::ssl::stream<tcp::socket> stream;
    boost::beast::flat_buffer buffer;
  };

  bool has_more() const {
    if (load_.stop.stop_requested()) {
      return false;
    }
    return load_.repeat_for > 0s ? SteadyClock::now() < began_ + load_.repeat_for
                                 : taken_ < load_.items.size();
  }

  Task<> work(std::unique_ptr<Connection> connection) {
    while (has_more()) {
      const std::size_t number = taken_++;
      MonoTime due = SteadyClock::now();
      if (load_.interval > 0s) {
        due = began_ + load_.interval * static_cast<std::int64_t>(number);
        asio::steady_timer timer(context_, due);
        co_await timer.async_wait(use_awaitable);
      }
      try {
        if (!connection) {
          connection = std::make_unique<Connection>(context_, tls_);
          co_await connect(connection.get());
        }
        succeeded_ +=
            co_await send(connection.get(), &load_.items[number % load_.items.size()], due) ? 1U
                                                                                            : 0U;
      } catch (const boost::system::system_error&) {
        connection.reset();
      }
      if (load_.reconnects) {
        connection.reset();
      }
    }
  }

  Task<> connect(Connection* connection) const {
    tcp::socket& socket = connection->stream.next_layer();
    co_await socket.async_connect({asio::ip::address_v4::loopback(), load_.port}, use_awaitable);
    socket.set_option(tcp::no_delay(true));
    connection->buffer.reserve(16U << 10U);
    if (load_.tls) {
      co_await connection->stream.async_handshake(asio::ssl::stream_base::client, use_awaitable);
    }
  }

  Task<bool> send(Connection* connection, const Load::Item* item, MonoTime due) {
    bool all_good = true;
    for (const std::string& request : *item) {
      all_good &= co_await (
          load_.tls ? exchange(&connection->stream, &connection->buffer, &request)
                    : exchange(&connection->stream.next_layer(), &connection->buffer, &request));
      if (&request == &item->front()) {
        result_.milliseconds.push_back(
            std::chrono::duration<double, std::milli>(SteadyClock::now() - due).count());
      }
    }
    co_return all_good;
  }

  template <typename Stream>
  static Task<bool> exchange(Stream* stream, boost::beast::flat_buffer* buffer,
                             const std::string* request) {
    co_await asio::async_write(*stream, asio::buffer(*request), use_awaitable);
    boost::beast::http::response_parser<boost::beast::http::string_body> reply;
    reply.eager(true);
    co_await boost::beast::http::async_read(*stream, *buffer, reply, use_awaitable);
    co_return reply.get().result_int() / 100 == 2;
  }

  const Load& load_;
  asio::ssl::context tls_{asio::ssl::context::tls_client};
  LoadResult result_;
  std::size_t taken_ = 0;
  std::size_t succeeded_ = 0;
  MonoTime began_;
  asio::io_context context_{1};  // Last, since its coroutines point at the rest.
};

}  // namespace

LoadResult run_load(const Load& load) {
  return Client(load).run();
}

std::string to_bytes(const http::Request& request) {
  std::string bytes = fmt::format("{} {} HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Length: {}\r\n",
                                  request.method, request.url, request.body.size());
  for (const auto& [name, value] : request.headers) {
    bytes += fmt::format("{}: {}\r\n", name, value);
  }
  return bytes + "\r\n" + request.body;
}

Load::Item delivery_of(const test::JobPayload& job, bool keep_alive) {
  http::Request request = test::signed_delivery("/", job.json());
  request.headers.insert(request.headers.end(),
                         {{"Accept", "*/*"},
                          {"User-Agent", "GitHub-Hookshot/0000000"},
                          {"X-GitHub-Hook-ID", "7"},
                          {"X-GitHub-Hook-Installation-Target-ID", "1"},
                          {"X-GitHub-Hook-Installation-Target-Type", "organization"}});
  if (!keep_alive) {
    request.headers.emplace_back("Connection", "close");
  }
  return {to_bytes(request)};
}

}  // namespace autoscaler::bench
