#include "common/http/curl_transport.h"

#include "common/http/confined_transport.h"
#include "common/http/link_local.h"
#include "common/http/no_proxy.h"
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

// Its calls go nowhere.
struct CannedTransport final : http::Transport {
  Task<Result<http::Response>> send(http::Request /*request*/, http::CallOptions options) override {
    connection = options.connection;
    co_return http::Response{.status = 403,
                             .body = R"({"message":"no","typeName":"Denied","password":"inside"})"};
  }
  std::shared_ptr<const http::ConnectionOptions> connection;
};

TEST_CASE("a user's address is kept from link-local ones, and shows only a failure's message") {
  for (const char* host : {"169.254.1.1", "[fe80::1]", "[::ffff:169.254.1.1]", "0xa9fe0101"}) {
    CHECK(http::is_link_local(std::string(host)));
  }
  for (const char* host : {"127.0.0.1", "169.255.1.1", "[::1]", "github.invalid"}) {
    CHECK_FALSE(http::is_link_local(std::string(host)));
  }
  TestLoop loop;
  CannedTransport canned;
  http::ConfinedTransport confined(canned, {});
  const auto reply = must(loop.run(confined.send({.url = "https://github.invalid/"}, {})));
  CHECK(canned.connection->refuses_link_local);
  CHECK_THAT(reply.body, has("Denied") && has("no") && !has("inside"));
}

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

TEST_CASE_METHOD(TransportFixture, "a private authority is found wherever a Go program finds it") {
  const Certificate tls = make_certificate();
  listener.set_tls(must(server::make_tls_context(tls.certificate, tls.key)));
  const TempDir dir;
  const std::string file = dir.write("ours/corp root.crt", tls.certificate);
  const std::string other = dir.write("others/other.pem", make_certificate().certificate);
  dir.write("ours/README", "not a certificate");
  const auto is_trusted = [&](const Environment& environment,
                              const http::ConnectionOptions& connection) {
    return static_cast<bool>(
        loop.run(loop.keep(http::make_curl_transport(loop, environment))
                     .send({.url = fmt::format("https://127.0.0.1:{}", relay.port())},
                           {.connection = std::make_shared<http::ConnectionOptions>(connection)})));
  };
  CHECK(is_trusted({{"SSL_CERT_FILE", file}}, {}));
  CHECK(is_trusted({{"SSL_CERT_DIR", dir / "absent:" + dir / "others:" + dir / "ours"}}, {}));
  CHECK_FALSE(is_trusted({{"SSL_CERT_FILE", other}, {"SSL_CERT_DIR", dir / "others"}}, {}));
  // A caller's own are added to them, unless it trusts no others.
  const std::string own = file_content(other);
  CHECK(is_trusted({{"SSL_CERT_FILE", file}}, {.authorities = own}));
  CHECK_FALSE(is_trusted({{"SSL_CERT_FILE", file}},
                         {.authorities = own, .trust_system_authorities = false}));
}

TEST_CASE_METHOD(TransportFixture, "a reply past its limit is dropped, and the limit is named") {
  options.max_body_bytes = 1U << 20U;
  CHECK(call("/", std::string(options.max_body_bytes, 'x')));
  const auto refused = call("/", std::string(options.max_body_bytes + 1, 'x'));
  CHECK(error_of(refused) == "the reply is larger than 1 MiB");
  CHECK(refused.error().code == std::errc::message_size);
}

TEST_CASE_METHOD(TransportFixture, "connections that have all stalled cost one call") {
  const auto first = loop.start(transport.send({.url = origin}, {}));
  const auto second = loop.start(transport.send({.url = origin}, {}));
  REQUIRE((call("/") && loop.finish(first) && loop.finish(second)));
  REQUIRE(relay.destinations().size() == 3);
  relay.stall();
  options.timeout = 2500ms;
  CHECK_THAT(error_of(call("/")), has("timed out"));
  CHECK(call("/"));
}

TEST_CASE_METHOD(TransportFixture,
                 "a server is exempt from the proxy by its address, not its certificate's name") {
  const Certificate tls = make_certificate();
  listener.set_tls(must(server::make_tls_context(tls.certificate, tls.key)));
  options.connection = std::make_shared<http::ConnectionOptions>(
      http::ConnectionOptions{.authorities = tls.certificate, .server_name = "github.test"});
  const std::string address = fmt::format("127.0.0.1:{}", relay.port());
  const auto is_reached = [&](const std::string& no_proxy) {
    return static_cast<bool>(
        loop.run(loop.keep(http::make_curl_transport(loop, {{"NO_PROXY", no_proxy}}))
                     .send({.url = "https://" + address}, options)));
  };
  ::setenv("HTTPS_PROXY", "http://127.0.0.1:1", 1);
  CHECK(is_reached(address));
  CHECK_FALSE(is_reached("github.test"));
  ::unsetenv("HTTPS_PROXY");
}

TEST_CASE("NO_PROXY is read as Go reads it") {
  const auto covers = [](const char* list, const char* url) {
    return http::NoProxy(list).covers(must(Url::parse(url)));
  };
  for (const char* list : {"*", "corp.example", ".corp.example", "*.corp.example",
                           "a, GIT.Corp.Example", "git.corp.example:443", "*.corp.example:443"}) {
    CAPTURE(list);
    CHECK(covers(list, "https://git.corp.example/api"));
  }
  for (const char* list : {"", "orp.example", ".git.corp.example", "git.corp.example:8443", ":443",
                           "10.0.0.0/8", "git"}) {
    CAPTURE(list);
    CHECK_FALSE(covers(list, "https://git.corp.example/api"));
  }
  for (const char* list : {"10.1.2.3", "10.1.2.3:6443", "10.0.0.0/8", "10.9.9.9/8", "::1,*"}) {
    CAPTURE(list);
    CHECK(covers(list, "https://10.1.2.3:6443"));
  }
  for (const char* list : {"10.1.2.3:443", "10.1.3.0/24", "2.3", "fd00::/8", "10.0.0.0/99"}) {
    CAPTURE(list);
    CHECK_FALSE(covers(list, "https://10.1.2.3:6443"));
  }
  for (const char* list : {"fd00:0::1", "[fd00::1]:6443", "fd00::/8"}) {
    CAPTURE(list);
    CHECK(covers(list, "https://[fd00::1]:6443"));
  }
}

}  // namespace
}  // namespace autoscaler::test
