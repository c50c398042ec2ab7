#include "server/http/listener.h"

#include <list>

#include "tests/support/catch.h"
#include "tests/support/system.h"
#include "tests/support/tcp.h"
#include "tests/support/test_loop.h"

namespace autoscaler::test {
namespace {

std::string post(const std::string& path, std::size_t length,
                 const std::string& more_headers = "") {
  return fmt::format("POST {} HTTP/1.1\r\nHost: x\r\nContent-Length: {}\r\n{}\r\n", path, length,
                     more_headers);
}

struct ListenerFixture {
  Task<http::Response> handle(http::Request request) {
    ++handled;
    if (request.url == "/wait") {
      co_await release.wait();
    }
    if (request.url == "/throw") {
      throw std::logic_error("a bug");
    }
    co_return http::Response{.body = fmt::format("got {}.", request.body.size())};
  }

  RawClient& connect(const std::string& bytes) {
    RawClient& client = clients.emplace_back(port);
    client.send(bytes);
    return client;
  }

  bool gets(RawClient& client, const std::string& text) {
    return loop.eventually([&] { return client.received().find(text) != std::string::npos; }, 5s);
  }
  bool is_closed(RawClient& client) {
    return loop.eventually([&] { return client.closed(); }, 5s);
  }

  TestLoop loop{TestLoop::Time::flowing};
  Latch release{loop};
  int handled = 0;
  server::Listener& listener = loop.make<server::Listener>(
      loop,
      server::Limits{.max_connections = 6, .probe_connections = 2, .max_buffered_bytes = 3U << 20U},
      std::bind_front(&ListenerFixture::handle, this));
  std::uint16_t port = must(listener.listen({"127.0.0.1"})).port;
  std::list<RawClient> clients;
};

TEST_CASE_METHOD(ListenerFixture, "requests may be pipelined, chunked or announced") {
  auto& client =
      connect(post("/", 2) + "ab" +
              "POST / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n3\r\nabc\r\n0\r\n\r\n" +
              post("/", 4, "Expect: 100-continue\r\n"));
  CHECK(gets(client, "got 3.HTTP/1.1 100 Continue"));
  client.send("abcdHEAD / HTTP/1.1\r\nConnection: close\r\n\r\n");
  CHECK(is_closed(client));
  CHECK_THAT(client.received(), has("got 2.") && has("got 4.") && !has("got 0."));
}

TEST_CASE_METHOD(ListenerFixture, "a body over 2 MiB is refused before it is read") {
  const std::size_t limit = 2U << 20U;
  CHECK(gets(connect(post("/", limit + 1)), "413"));
  CHECK(
      gets(connect(post("/", limit + 1) + std::string(limit + 1, 'x')), "the body is over 2 MiB"));
  CHECK(gets(connect("POST / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n200001\r\n"), "413"));
  CHECK(handled == 0);
  CHECK(gets(connect(post("/", limit) + std::string(limit, 'x')), "got 2097152."));
}

TEST_CASE_METHOD(ListenerFixture, "what is not HTTP, or has too long a header, is refused") {
  CHECK(gets(connect("\x16\x03\x01 hello\r\n\r\n"), "400 Bad Request"));
  CHECK(gets(connect(post("/", 0, "X: " + std::string(40'000, 'x') + "\r\n")), "431"));
  CHECK(handled == 0);
}

TEST_CASE_METHOD(ListenerFixture, "a handler's bug costs one request") {
  auto& client = connect(post("/throw", 0) + post("/", 0));
  CHECK(gets(client, "got 0."));
  CHECK_THAT(client.received(), has("500") && !has("a bug"));
}

TEST_CASE_METHOD(ListenerFixture, "headers, bodies and idle connections have deadlines") {
  auto& silent = connect("");
  auto& slow_header = connect("POST / HT");
  auto& slow_body = connect(post("/", 10) + "abc");
  auto& idle = connect(post("/", 0));
  REQUIRE(gets(idle, "got 0."));
  loop.advance(10s);
  CHECK(gets(slow_header, "408"));
  CHECK(gets(slow_body, "408"));
  CHECK(gets(silent, "408"));
  CHECK(is_closed(silent));
  CHECK_FALSE(idle.closed());
  loop.advance(600s);
  CHECK_FALSE(idle.closed());
  loop.advance(10s);
  CHECK(is_closed(idle));
}

TEST_CASE_METHOD(ListenerFixture, "a handshake has a deadline") {
  const Certificate tls = make_certificate();
  listener.set_tls(must(server::make_tls_context(tls.certificate, tls.key)));
  auto& stalled = connect("\x16\x03\x01");
  CHECK(is_closed(connect("GET / HTTP/1.1\r\n\r\n")));
  CHECK_FALSE(stalled.closed());
  loop.advance(10s);
  CHECK(is_closed(stalled));
  CHECK_THAT(error_of(server::make_tls_context(tls.certificate, make_certificate().key)),
             has("does not belong"));
  CHECK_THAT(error_of(server::make_tls_context(tls.certificate, app_key().private_key)),
             has("does not belong"));
}

TEST_CASE_METHOD(ListenerFixture, "at the connection cap, the slowest client gives way") {
  auto& oldest = connect("POST / HT");
  REQUIRE(loop.eventually([&] { return listener.busy(); }));
  for (int i = 0; i < 5; ++i) {
    connect("POST / HT");
  }
  CHECK(gets(connect(post("/", 0)), "got 0."));
  CHECK(gets(oldest, "503"));
  CHECK(std::next(clients.begin())->received().empty());
}

TEST_CASE_METHOD(ListenerFixture, "at the cap on buffered bytes, the largest body gives way") {
  auto& largest = connect(post("/", 2'000'000));
  auto& large = connect(post("/", 1'100'000));
  CHECK(gets(connect(post("/", 100'000) + std::string(100'000, 'x')), "got 100000."));
  CHECK(gets(largest, "503"));
  large.send(std::string(1'100'000, 'x'));
  CHECK(gets(large, "got 1100000."));
}

TEST_CASE_METHOD(ListenerFixture,
                 "waiting deliveries leave room for probes, and finish during a drain") {
  for (int i = 0; i < 4; ++i) {
    connect(post("/wait", 0));
  }
  REQUIRE(loop.eventually([&] { return handled == 4; }));
  for (int i = 0; i < 3; ++i) {
    CHECK(gets(connect(post("/", 0)), "overloaded"));
    CHECK(gets(connect("GET /healthz HTTP/1.1\r\n\r\n"), "200 OK"));
  }
  listener.drain();
  CHECK(listener.busy());
  release.set();
  CHECK(is_closed(clients.front()));
  CHECK_THAT(clients.front().received(), has("Connection: close") && has("got 0."));
  CHECK(loop.eventually([&] { return !listener.busy(); }));
}

TEST_CASE_METHOD(ListenerFixture, "a header cannot grow past its limits by arriving in pieces") {
  const auto [length, count] = GENERATE(std::pair(1000U, 33), std::pair(0U, 101));
  // Each piece ends just inside the next field, which lets Beast parse and forget the last one.
  auto& client = connect("POST / HTTP/1.1\r\nX");
  REQUIRE(loop.eventually([&] { return listener.busy(); }));
  for (int i = 0; i < count; ++i) {
    client.send(':' + std::string(length, 'x') + "\r\nX");
    loop.advance(0s);
  }
  CHECK(gets(client, "431"));
}

}  // namespace
}  // namespace autoscaler::test
