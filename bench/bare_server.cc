// The floor for a delivery: a Beast server that checks the signature, parses the body and answers.
// Usage: bare-server PORT SECRET [CERTIFICATE_FILE KEY_FILE]

#include <array>
#include <cstdio>
#include <optional>
#include <span>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/deferred.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/ssl.hpp>
#include <boost/asio/ssl/impl/src.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http.hpp>
#include <fmt/format.h>
#include <openssl/hmac.h>
#include <rapidjson/document.h>

#include "common/async/task.h"

namespace autoscaler::bench {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using asio::ip::tcp;

http::status judge(http::request<http::string_body>& request, const std::string& secret) {
  std::array<unsigned char, 32> mac{};
  std::string& body = request.body();
  HMAC(EVP_sha256(), secret.data(), static_cast<int>(secret.size()),
       reinterpret_cast<const unsigned char*>(body.data()), body.size(), mac.data(), nullptr);
  if (request["X-Hub-Signature-256"] != fmt::format("sha256={:02x}", fmt::join(mac, ""))) {
    return http::status::unauthorized;
  }
  // The fastest way that validates. It is not safe on every input, which a floor need not be.
  rapidjson::Document document;
  document.ParseInsitu<rapidjson::kParseValidateEncodingFlag>(body.data());
  return document.HasParseError() ? http::status::bad_request : http::status::ok;
}

template <typename Stream>
Task<> serve(Stream stream, std::string secret) {
  if constexpr (!std::is_same_v<Stream, tcp::socket>) {
    co_await stream.async_handshake(asio::ssl::stream_base::server, asio::deferred);
  }
  boost::beast::flat_buffer buffer;
  buffer.reserve(16U << 10U);
  for (bool keep_alive = true; keep_alive;) {
    http::request<http::string_body> request;
    co_await http::async_read(stream, buffer, request, asio::use_awaitable);
    keep_alive = request.keep_alive();
    // In one piece, so that it is one TLS record.
    const std::string reply = fmt::format("HTTP/1.1 {} OK\r\nContent-Length: 2\r\n\r\nok",
                                          static_cast<int>(judge(request, secret)));
    co_await asio::async_write(stream, asio::buffer(reply), asio::use_awaitable);
  }
}

Task<> accept(tcp::acceptor acceptor, asio::ssl::context* tls, std::string secret) {
  while (true) {
    tcp::socket socket = co_await acceptor.async_accept(asio::use_awaitable);
    socket.set_option(tcp::no_delay(true));
    if (tls != nullptr) {
      asio::co_spawn(acceptor.get_executor(),
                     serve(asio::ssl::stream<tcp::socket>(std::move(socket), *tls), secret),
                     asio::detached);
    } else {
      asio::co_spawn(acceptor.get_executor(), serve(std::move(socket), secret), asio::detached);
    }
  }
}

void run(const std::vector<std::string>& arguments) {
  std::optional<asio::ssl::context> tls;
  if (arguments.size() > 3) {
    tls.emplace(asio::ssl::context::tls_server);
    tls->use_certificate_chain_file(arguments.at(3));
    tls->use_private_key_file(arguments.at(4), asio::ssl::context::pem);
  }
  asio::io_context context(1);
  const tcp::endpoint address(asio::ip::address_v4::loopback(),
                              static_cast<std::uint16_t>(std::stoi(arguments.at(1))));
  asio::co_spawn(context, accept({context, address}, tls ? &*tls : nullptr, arguments.at(2)),
                 asio::detached);
  context.run();
}

}  // namespace
}  // namespace autoscaler::bench

int main(int argc, char** argv) {
  try {
    autoscaler::bench::run({argv, argv + argc});
  } catch (const std::exception& error) {
    std::fprintf(stderr, "bare-server: %s\n", error.what());
  }
  return 1;
}
