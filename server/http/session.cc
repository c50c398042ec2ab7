#include "server/http/session.h"

#include <boost/asio/redirect_error.hpp>
#include <boost/asio/ssl/stream.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/asio/write.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>
#include <boost/beast/http/write.hpp>

#include "common/async/alarm.h"
#include "common/log.h"

namespace autoscaler::server {
namespace {

namespace asio = boost::asio;
namespace beast = boost::beast;
using asio::ip::tcp;
using Phase = ConnectionTable::Phase;
using Parser = beast::http::request_parser<beast::http::string_body>;

// A whole delivery in one read.
constexpr std::size_t read_size = 16U << 10U;
constexpr Duration closing_timeout = 1s;

http::Response overloaded(std::string_view cause) {
  return {.status = 503, .body = fmt::format("overloaded: {}", cause)};
}

bool is_loopback(const asio::ip::address& address) {
  return address.is_v6() && address.to_v6().is_v4_mapped()
             ? make_address_v4(asio::ip::v4_mapped, address.to_v6()).is_loopback()
             : address.is_loopback();
}

// Both ends count, since a mesh's sidecar sends other pods' calls from loopback to the pod's
// address.
bool is_local(const tcp::socket& socket) {
  boost::system::error_code closed;
  return is_loopback(socket.remote_endpoint(closed).address()) &&
         is_loopback(socket.local_endpoint(closed).address());
}

http::Request to_request(Parser::value_type message) {
  http::Request request{.method = message.method_string(),
                        .url = message.target(),
                        .body = std::move(message.body())};
  request.headers.reserve(static_cast<std::size_t>(std::distance(message.begin(), message.end())));
  for (const auto& field : message) {
    request.headers.emplace_back(field.name_string(), field.value());
  }
  return request;
}

// As one buffer, so that a reply is one TLS record and one packet.
std::string serialize(const http::Response& response, unsigned version, bool keep_alive,
                      bool with_body) {
  beast::http::response<beast::http::string_body> message;
  message.version(version);
  message.result(static_cast<unsigned>(response.status));
  // Replies quote their request, so no browser may take one for HTML.
  message.set(beast::http::field::content_type, "text/plain; charset=utf-8");
  message.set("X-Content-Type-Options", "nosniff");
  for (const auto& [name, value] : response.headers) {
    message.set(name, value);
  }
  message.keep_alive(keep_alive);
  message.content_length(response.body.size());

  const beast::http::fields::writer header(message, version, message.result_int());
  std::string bytes;
  bytes.reserve(256 + response.body.size());
  for (const auto piece : header.get()) {
    bytes.append(static_cast<const char*>(piece.data()), piece.size());
  }
  bytes += with_body ? std::string_view(response.body) : "";
  return bytes;
}

template <typename Stream>
class Session {
 public:
  static Task<> serve(SessionContext* context, Stream stream) {
    Session session(*context, stream);
    co_await session.run();
  }

 private:
  static constexpr bool is_tls = !std::is_same_v<Stream, tcp::socket>;

  Session(SessionContext& context, Stream& stream)
      : context_(context),
        limits_(context.limits),
        stream_(stream),
        seat_(context.connections, [this] { interrupt(); }) {}

  Task<> run() {
    if constexpr (is_tls) {
      set_deadline(limits_.step_timeout);
      co_await stream_.async_handshake(asio::ssl::stream_base::server, token());
      if (error_) {
        log::debug("TLS handshake failed", {{"cause", error_.message()}});
        co_return;
      }
    }
    // A new connection owes us a request. One that has sent some may go quietly.
    while (co_await exchange() && co_await next_request_begins()) {
    }
    co_await close();
  }

  Task<bool> next_request_begins() {
    if (buffer_.size() == 0 && !seat_.evicted()) {
      set_deadline(limits_.idle_timeout);
      co_await read_more();
    }
    co_return buffer_.size() > 0;
  }

  Task<> read_more() {
    buffer_.commit(co_await stream_.async_read_some(buffer_.prepare(read_size), token()));
  }

  // Answers one request, and returns whether the connection can take another.
  Task<bool> exchange() {
    Parser parser;
    parser.header_limit(static_cast<std::uint32_t>(limits_.max_header_bytes));
    parser.body_limit(limits_.max_body_bytes);
    const bool complete = co_await read_request(&parser);
    seat_.set_buffered(0);
    if (!complete) {
      parser.release();  // Frees what was read, since the refusal may take a while.
      if (auto refusal = refusal_for_failed_read()) {
        log::debug("request refused", {{"reason", refusal->body}});
        co_await write(serialize(*refusal, 11, false, true), closing_timeout);
      }
      co_return false;
    }

    alarm_.set(MonoTime::max());
    const unsigned version = parser.get().version();
    const auto method = parser.get().method();
    bool keep_alive = parser.keep_alive();
    http::Response response;
    if (method != beast::http::verb::post || context_.connections.has_room_for_delivery()) {
      seat_.enter(Phase::handling);
      response = co_await handle(to_request(parser.release()));
    } else {
      response = overloaded("too many deliveries are waiting for their reply");
    }
    keep_alive = keep_alive && !context_.draining;
    co_await write(serialize(response, version, keep_alive, method != beast::http::verb::head),
                   limits_.step_timeout);
    co_return keep_alive && !error_;
  }

  // Beast limits only the part of a header that it has not parsed yet, and each field costs far
  // more memory than its bytes. So this feeds the parser itself, and counts both.
  Task<> read_header(Parser* parser) {
    set_deadline(limits_.step_timeout);
    if (buffer_.size() == 0 && may_read()) {
      co_await read_more();
    }
    seat_.enter(Phase::reading);
    std::size_t parsed = 0;
    while (!parser->is_header_done() && may_read()) {
      const std::size_t used = parser->put(buffer_.data(), error_);
      buffer_.consume(used);
      parsed += used;
      const bool incomplete = error_ == beast::http::error::need_more;
      if (parsed + (incomplete ? buffer_.size() : 0) > limits_.max_header_bytes ||
          std::distance(parser->get().begin(), parser->get().end()) > limits_.max_header_fields) {
        error_ = beast::http::error::header_limit;
      } else if (incomplete) {
        co_await read_more();
      }
    }
  }

  Task<bool> read_request(Parser* parser) {
    co_await read_header(parser);
    if (!may_read()) {
      co_return false;
    }
    // The parser allocates the declared length at the first byte of the body.
    const std::size_t declared = parser->content_length().value_or(0);
    seat_.set_buffered(declared);
    set_deadline(limits_.step_timeout);
    if (equal_caseless(parser->get()[beast::http::field::expect], "100-continue") && may_read()) {
      constexpr std::string_view proceed = "HTTP/1.1 100 Continue\r\n\r\n";
      co_await asio::async_write(stream_, asio::buffer(proceed), token());
    }
    while (!parser->is_done() && may_read()) {
      // Most bodies came with their header, and need no turn of the loop.
      if (buffer_.size() > 0 && !parser->chunked()) {
        buffer_.consume(parser->put(buffer_.data(), error_));
      } else {
        co_await beast::http::async_read_some(stream_, buffer_, *parser, token());
      }
      seat_.set_buffered(std::max(declared, parser->get().body().size()));
    }
    co_return may_read();
  }

  bool may_read() const { return !error_ && !timed_out_ && !seat_.evicted(); }

  // Nothing if the client has gone.
  std::optional<http::Response> refusal_for_failed_read() const {
    using beast::http::error;
    if (seat_.evicted()) {
      return overloaded("too many connections or bytes are waiting to be read");
    }
    if (timed_out_) {
      return http::Response{.status = 408, .body = "the request did not arrive in time"};
    }
    if (error_ == error::body_limit) {
      return http::Response{
          .status = 413,
          .body = fmt::format("the body is over {} MiB", limits_.max_body_bytes >> 20U)};
    }
    if (error_ == error::header_limit || error_ == error::buffer_overflow) {
      return http::Response{
          .status = 431,
          .body = fmt::format("the header is over {} KiB or {} fields",
                              limits_.max_header_bytes >> 10U, limits_.max_header_fields)};
    }
    if (error_.category() == make_error_code(error::bad_method).category()) {
      return http::Response{.status = 400, .body = "not HTTP/1.1: " + error_.message()};
    }
    return std::nullopt;
  }

  // A bug in one request must not take the other connections down.
  Task<http::Response> handle(http::Request request) {
    request.is_local = is_local_;
    try {
      co_return co_await context_.handler(std::move(request));
    } catch (const std::exception& bug) {
      log::error("a request failed unexpectedly", {{"cause", bug.what()}});
      co_return http::Response{.status = 500, .body = "internal error; see the service's log"};
    }
  }

  Task<> write(std::string bytes, Duration timeout) {
    seat_.enter(Phase::writing);
    set_deadline(timeout);
    co_await asio::async_write(stream_, asio::buffer(bytes), token());
    seat_.enter(Phase::idle);
  }

  // Closing with unread bytes resets the connection, and the client may then lose our reply. So
  // say that we are done, and discard what still comes.
  Task<> close() {
    if (error_ || seat_.evicted()) {
      co_return;
    }
    set_deadline(closing_timeout);
    if constexpr (is_tls) {
      // Having "received" the client's close_notify, OpenSSL sends ours without waiting.
      SSL_set_shutdown(stream_.native_handle(), SSL_RECEIVED_SHUTDOWN);
      co_await stream_.async_shutdown(token());
    }
    error_ = socket().shutdown(tcp::socket::shutdown_send, error_);
    buffer_.clear();
    while (may_read()) {
      co_await socket().async_read_some(buffer_.prepare(read_size), token());
    }
  }

  void set_deadline(Duration timeout) {
    timed_out_ = false;
    interruption_.reset();
    alarm_.set(context_.loop->now() + timeout);
  }

  // An operation made of several may be between two of them, where cancelling finds nothing. So
  // keep at it until there is a new deadline.
  void interrupt() {
    boost::system::error_code already_closed;
    already_closed = socket().cancel(already_closed);
    interruption_ =
        context_.loop->clock().call_at(context_.loop->now() + 10ms, [this] { interrupt(); });
  }

  tcp::socket& socket() {
    if constexpr (is_tls) {
      return stream_.next_layer();
    } else {
      return stream_;
    }
  }

  auto token() { return asio::redirect_error(asio::use_awaitable, error_); }

  SessionContext& context_;
  const Limits& limits_;
  Stream& stream_;
  bool is_local_ = is_local(socket());
  beast::flat_buffer buffer_{limits_.max_header_bytes + read_size};
  boost::system::error_code error_;  // Of the last operation.
  bool timed_out_ = false;
  Alarm alarm_{context_.loop->clock(), [this] {
                 timed_out_ = true;
                 interrupt();
               }};
  std::unique_ptr<Timer> interruption_;
  ConnectionTable::Seat seat_;  // Last, since taking a seat may call interrupt().
};

}  // namespace

Task<> serve_connection(SessionContext* context, tcp::socket socket, TlsContext tls) {
  boost::system::error_code already_closed;
  already_closed = socket.set_option(tcp::no_delay(true), already_closed);
  if (tls) {
    using TlsStream = asio::ssl::stream<tcp::socket>;
    co_await Session<TlsStream>::serve(context, TlsStream(std::move(socket), *tls));
  } else {
    co_await Session<tcp::socket>::serve(context, std::move(socket));
  }
}

}  // namespace autoscaler::server
