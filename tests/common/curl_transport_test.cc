#include "common/http/curl_transport.h"

#include "server/http/listener.h"
#include "tests/support/catch.h"
#include "tests/support/system.h"
#include "tests/support/tcp.h"
#include "tests/support/test_loop.h"

namespace autoscaler::test {
namespace {

Task<http::Response> echo(Loop* loop, http::Request request) {
  if (request.url == "/hang") {
    co_await loop->sleep(1h);
  }
  co_return http::Response{
      request.url == "/missing" ? 404 : 200, {{"X-Method", request.method}}, request.body};
}

struct TransportFixture {
  Result<http::Response> call(const std::string& path, std::string body = "") {
    return loop.run(transport.send({"PATCH", origin + path, {}, std::move(body)}, options));
  }

  TestLoop loop{TestLoop::Time::flowing};
  server::Listener& listener =
      loop.make<server::Listener>(loop, server::Limits(), std::bind_front(echo, loop.get()));
  Relay& relay = loop.make<Relay>(loop, must(listener.listen({"127.0.0.1"})).port);
  http::Transport& transport = loop.keep(http::make_curl_transport(loop));
  std::string origin = fmt::format("http://127.0.0.1:{}", relay.port());
  http::CallOptions options;
};

TEST_CASE_METHOD(TransportFixture, "calls share one kept-alive connection") {
  for (const std::string& body :
       {std::string("small"), std::string(1'500'000, 'x'), std::string()}) {
    const auto response = must(call("/", body));
    CHECK((response.body == body));
    CHECK(http::find_header(response.headers, "x-method") == "PATCH");
  }
  CHECK(relay.destinations().size() == 1);
}

TEST_CASE_METHOD(TransportFixture, "a call that hangs times out and delays no other") {
  const auto hanging = loop.start(transport.send({.url = origin + "/hang"}, {.timeout = 1s}));
  CHECK(must(call("/")).status == 200);
  CHECK_THAT(error_of(loop.finish(hanging)), has("timed out"));
}

TEST_CASE_METHOD(TransportFixture, "only a 200 is streamed, and the reader may stop it") {
  std::size_t streamed = 0;
  options.on_data = [&](std::string_view piece) {
    streamed += piece.size();
    return false;
  };
  CHECK(must(call("/missing", "why")).body == "why");
  CHECK(streamed == 0);
  CHECK(must(call("/", std::string(1'000'000, 'x'))).body.empty());
  CHECK((streamed > 0 && streamed < 1'000'000));
}

TEST_CASE_METHOD(TransportFixture, "a server is trusted only through its own authority") {
  const Certificate tls = make_certificate();
  listener.set_tls(must(server::make_tls_context(tls.certificate, tls.key)));
  origin.insert(4, "s");
  const auto trusting = [&](http::ConnectionOptions connection) {
    options.connection = std::make_shared<http::ConnectionOptions>(std::move(connection));
    return call("/");
  };
  CHECK(trusting({.authorities = tls.certificate}));
  CHECK_THAT(error_of(trusting({})), has("certificate"));
  CHECK_FALSE(trusting({.authorities = make_certificate().certificate}));
  CHECK_FALSE(trusting({.authorities = tls.certificate, .server_name = "other.invalid"}));
  CHECK(trusting({.verify_server = false}));
}

}  // namespace
}  // namespace autoscaler::test
