#include "github/api_url.h"
#include "tests/runners/fleet.h"
#include "tests/support/engine.h"

namespace autoscaler::test {
namespace {

// Until it is mended, no watch begins, and the reply to each creation is lost.
struct BlindTransport final : http::Transport {
  BlindTransport(Loop& loop, http::Transport& real) : mended(loop), inner(real) {}

  Task<Result<http::Response>> send(http::Request request, http::CallOptions options) override {
    if (options.on_data) {
      co_await mended.wait();
    }
    const bool is_creation =
        request.method == "POST" && request.url.find("/events") == std::string::npos;
    auto response = co_await inner.send(std::move(request), std::move(options));
    repeats += response && response->status == 409 && is_creation ? 1 : 0;
    if (is_creation && !mended.is_set()) {
      co_return Error{"the reply was lost"};
    }
    co_return response;
  }

  Latch mended;
  http::Transport& inner;
  int repeats = 0;
};

TEST_CASE_METHOD(Fleet, "stale watches and lost replies double no runner") {
  const auto kind = GENERATE(kinds::deployment, kinds::runner_set);
  ns.add_target({.kind = kind});
  ns.patch(summerwind::resource_of(kind), "ci", R"({"spec":{"replicas":3}})");
  if (kind == kinds::deployment) {
    // So that the Runners come next, and not only their set.
    apply(fmt::format(
        R"({{apiVersion: {0}, kind: RunnerReplicaSet, spec: {{template: {1}}}, metadata: {{name: ci-set,
      ownerReferences: [{{apiVersion: {0}, kind: RunnerDeployment, name: ci, uid: {2}, controller: true}}]}}}})",
        summerwind::api_version, field("rdeploy/ci", ".spec.template"),
        field("rdeploy/ci", ".metadata.uid")));
  }
  github.accepted_authorizations = {"Bearer t"};
  auto& api =
      loop.make<github::Client>(loop, github,
                                github::Config{must(github::api_root("https://github.invalid")), "",
                                               github::FixedCredentials{Secret("Bearer t")}});
  auto& blind = loop.make<BlindTransport>(loop, ns.transport());
  const auto config = LocalCluster::instance().config("service");
  auto& client = loop.make<k8s::Client>(loop, blind, config, must(load_identity(config)));
  loop.make<Engine>(loop, client, &api,
                    scaling::Settings{.controllers = {scaling::webhook_controller,
                                                      scaling::arc::autoscaler_controller,
                                                      scaling::arc::runners_controller},
                                      .namespaces = ns.name()},
                    summerwind::Settings{{.runner_image = "runner", .docker_image = "docker"}});

  REQUIRE(loop.eventually([&] { return blind.repeats >= 9; }));
  blind.mended.set();
  await_runners(3);
  CHECK(kubelet.created == 3);
  CHECK(count_of("\n", ns.kubectl({"get", "secrets", "--output=name"})) == 3);
  CHECK(count_of("\n", ns.kubectl({"get", "rrs,runners", "--output=name"})) ==
        (kind == kinds::runner_set ? 0 : 4));
}

}  // namespace
}  // namespace autoscaler::test
