#include "server/status/status_guard.h"

#include "tests/support/catch.h"
#include "tests/support/local_cluster.h"

namespace autoscaler::test {
namespace {

struct Guarded {
  Guarded() {
    for (const char* name : {"reader", "job"}) {
      ns.kubectl({"create", "serviceaccount", name});
    }
    const std::string role = "status-" + ns.name().str();
    ns.kubectl({"create", "clusterrole", role, "--verb=get", "--non-resource-url=/status"});
    ns.kubectl({"create", "clusterrolebinding", role, "--clusterrole=" + role,
                "--serviceaccount=" + ns.name().str() + ":reader"});
  }

  // The service signs in as an administrator, by a certificate.
  server::StatusGuard& guard(bool is_open = false) {
    const auto& cluster = LocalCluster::instance();
    run_command({"openssl", "req", "-x509", "-nodes", "-newkey", "rsa:2048", "-subj",
                 "/O=system:masters/CN=admin", "-CA", cluster.file("ca.crt"), "-CAkey",
                 cluster.file("ca.key"), "-keyout", files / "key", "-out", files / "crt"});
    k8s::Config config = cluster.config();
    config.token_file.clear();
    config.client_certificate_file = files / "crt";
    config.client_key_file = files / "key";
    auto& client =
        loop.make<k8s::Client>(loop, ns.transport(), config, must(load_identity(config)));
    // That connection is then open, and must not be used for another's token.
    REQUIRE(loop.run(client.get("/api/v1/secrets")));
    client.set_read_only();
    return loop.make<server::StatusGuard>(loop, client, is_open);
  }

  int status(server::StatusGuard& guard, const std::string& authorization, bool is_local = false) {
    return loop
        .run(guard.refusal({.headers = {{"Authorization", authorization}}, .is_local = is_local}))
        .value_or(http::Response())
        .status;
  }
  std::string token(const std::string& name) const { return ns.kubectl({"create", "token", name}); }

  TestLoop loop{TestLoop::Time::flowing};
  TestNamespace ns{loop};
  TempDir files;
};

TEST_CASE_METHOD(Guarded, "/status is for loopback, and for tokens that Kubernetes allows") {
  server::StatusGuard& closed = guard();
  CHECK(status(closed, "", true) == 200);
  CHECK(status(closed, "") == 401);
  CHECK(status(closed, "Bearer") == 401);
  CHECK(status(closed, "Bearer made-up") == 401);
  CHECK(status(closed, "Bearer " + token("job")) == 403);
  CHECK(status(closed, "bearer " + token("reader")) == 200);
  CHECK(status(guard(true), "") == 200);
}

TEST_CASE_METHOD(Guarded, "a flood of tokens does not reach the API server") {
  server::StatusGuard& closed = guard();
  std::vector<std::shared_ptr<std::optional<std::optional<http::Response>>>> replies(40);
  for (auto& reply : replies) {
    reply = loop.start(closed.refusal({.headers = {{"Authorization", "Bearer made-up"}}}));
  }
  CHECK(std::ranges::count_if(replies, [&](const auto& reply) {
          return loop.finish(reply).value().status == 429;
        }) == 30);
}

}  // namespace
}  // namespace autoscaler::test
