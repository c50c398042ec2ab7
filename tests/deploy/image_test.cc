#include <filesystem>

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/udp.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <unistd.h>

#include "tests/e2e/scenario.h"

namespace autoscaler::test {
namespace {

namespace asio = boost::asio;
using asio::ip::udp;

// Says that every name is 127.0.0.1, except those under "invalid".
Task<> serve_names(udp::socket* socket) {
  using namespace std::string_literals;
  while (true) {
    std::string message(512, '\0');
    udp::endpoint client;
    message.resize(
        co_await socket->async_receive_from(asio::buffer(message), client, asio::use_awaitable));
    const bool exists = message.find("invalid") == std::string::npos;
    message.replace(2, 2, exists ? "\x81\x80" : "\x81\x83");
    if (exists && message.ends_with("\0\1\0\1"s)) {
      message[7] = 1;
      message += "\xc0\x0c\0\1\0\1\0\0\0\0\0\4\x7f\0\0\1"s;
    }
    socket->send_to(asio::buffer(message), client);
  }
}

TEST_CASE("in the image's file system, authorities are found and a silent name server is survived",
          "[image]") {
  if (::geteuid() != 0) {
    SKIP("entering the image's file system needs root");
  }
  TestLoop loop(TestLoop::Time::flowing);
  const TempDir image;
  run_command({source_path("scripts/lib/image-root.sh"),
               std::filesystem::path(service_binary()).parent_path(), image.path()});
  auto& github = loop.make<FakeGitHub>(loop, "");
  github.accepted_authorizations = {"Bearer t"};
  const auto served = serve_github(loop, github, image);  // It leaves its authority in /github.crt.
  const std::string authority = file_content(image / "github.crt");
  std::string url = served.environment.at("GITHUB_ENTERPRISE_URL");

  const auto reaches_github = [&](Environment environment) {
    environment.insert({{"GITHUB_ENTERPRISE_URL", url}, {"GITHUB_TOKEN", "t"}});
    Child doctor({"/usr/sbin/chroot", image.path(), "/usr/bin/runner-autoscaler", "doctor",
                  "--metrics-addr=0"},
                 environment);
    loop.eventually([&] { return doctor.exit_code().has_value(); });
    UNSCOPED_INFO(doctor.output());
    return doctor.output().find("the credentials work") != std::string::npos;
  };
  CHECK_FALSE(reaches_github({}));
  CHECK(reaches_github({{"SSL_CERT_FILE", "/github.crt"}}));
  image.write("certs/ours.pem", authority);
  CHECK(reaches_github({{"SSL_CERT_DIR", "/certs"}}));
  image.write("etc/ssl/certs/ours.crt", authority);
  CHECK(reaches_github({}));

  // As one of the system's own, which --github-ca-file must not replace.
  std::filesystem::remove(image / "etc/ssl/certs/ours.crt");
  const std::string bundle = "etc/ssl/certs/ca-certificates.crt";
  image.write(bundle, file_content(image / bundle) + authority);
  image.write("other.crt", make_certificate().certificate);
  CHECK(reaches_github({{"RUNNER_AUTOSCALER_GITHUB_CA_FILE", "/other.crt"}}));

  const auto name_server = [&](const char* address) -> udp::socket& {
    return loop.make<udp::socket>(loop->context(),
                                  udp::endpoint(asio::ip::make_address(address), 53));
  };
  name_server("127.53.0.1");
  loop->spawn(serve_names(&name_server("127.53.0.2")));
  // As in a pod.
  image.write("etc/resolv.conf",
              "nameserver 127.53.0.1\nnameserver 127.53.0.2\nsearch a.invalid b.invalid "
              "c.invalid d.invalid e.invalid f.invalid\noptions ndots:5\n");
  url = fmt::format("https://github.test:{}", port_of(url));
  CHECK(reaches_github({}));
}

}  // namespace
}  // namespace autoscaler::test
