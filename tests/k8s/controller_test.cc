#include "k8s/controller/controller.h"

#include "k8s/codec.h"
#include "k8s/leadership/gate.h"
#include "tests/support/catch.h"
#include "tests/support/local_cluster.h"

namespace autoscaler::test {
namespace {

// Holds back the lists and watches of Leases until `open` is set. Reads of one pass.
struct LateWatch final : http::Transport {
  LateWatch(Loop& loop, http::Transport& real) : open(loop), inner(real) {}

  Task<Result<http::Response>> send(http::Request request, http::CallOptions options) override {
    if (request.url.find("/leases?") != std::string::npos) {
      co_await open.wait();
    }
    co_return co_await inner.send(std::move(request), std::move(options));
  }

  Latch open;
  http::Transport& inner;
};

struct ControllerFixture {
  Task<k8s::StepResult> step(k8s::ObjectKey key) {
    steps.push_back(key.name.str());
    co_return k8s::Done{};
  }

  void start_rival() {
    ns.call(
        "POST", k8s::lease_resource.collection_path(ns.name()),
        R"({"metadata":{"name":"rival"},"spec":{"holderIdentity":"it","leaseDurationSeconds":3600}})");
  }

  TestLoop loop{TestLoop::Time::flowing};
  TestNamespace ns{loop};
  LateWatch& late = loop.make<LateWatch>(loop, ns.transport());
  k8s::Config config = LocalCluster::instance().config();
  k8s::Client& client = loop.make<k8s::Client>(loop, late, config, must(load_identity(config)));
  k8s::Leadership& leadership =
      loop.make<k8s::Leadership>(loop, client, std::nullopt, k8s::HolderIdentity("us"));
  k8s::RivalLease& rival =
      loop.make<k8s::RivalLease>(loop, client, k8s::Rival{"Rival", ns.key("rival")});
  k8s::Gate& gate = loop.make<k8s::Gate>(loop, leadership, &rival);
  std::vector<std::string> steps;
  k8s::Controller& controller = loop.make<k8s::Controller>(
      loop, k8s::Controller::Options{"test"}, std::bind_front(&ControllerFixture::step, this));
};

TEST_CASE_METHOD(ControllerFixture, "a rival holds back only the controllers behind its gate") {
  late.open.set();
  start_rival();
  rival.start();
  std::vector<std::string> forgotten;
  controller.gated_by(gate, [&](const k8s::ObjectKey& key) { forgotten.push_back(key.name.str()); })
      .requeues_each_term([&] { return std::vector{ns.key("owed")}; });
  REQUIRE(loop.eventually([&] { return gate.rival_is_running() && !forgotten.empty(); }));
  CHECK(steps.empty());
  CHECK(forgotten == std::vector<std::string>{"owed"});
  CHECK_THAT(loop.run(gate.write(nullptr)).error().message, has("Rival's manager is running"));
  CHECK(loop.make<k8s::Gate>(loop, leadership).is_open());

  ns.remove(k8s::lease_resource, "rival");
  CHECK(loop.eventually([&] { return steps == std::vector<std::string>{"owed"}; }));
}

TEST_CASE_METHOD(ControllerFixture, "a task runs only while its gate is open") {
  late.open.set();
  const auto token = std::make_shared<int>();
  gate.run_while_open([&] {
    return [](Latch never, std::shared_ptr<int> runs) -> Task<> {
      ++*runs;
      co_await never.wait();
    }(Latch(loop), token);
  });
  rival.start();
  REQUIRE(loop.eventually([&] { return *token == 1; }));
  start_rival();
  REQUIRE(loop.eventually([&] { return token.use_count() == 1; }));
  ns.remove(k8s::lease_resource, "rival");
  CHECK(loop.eventually([&] { return *token == 2; }));
}

TEST_CASE_METHOD(ControllerFixture, "a Lease that goes before its watch has begun is noticed") {
  start_rival();
  rival.start();
  REQUIRE(loop.eventually([&] { return rival.held(); }));
  ns.remove(k8s::lease_resource, "rival");
  late.open.set();
  // Far less than the pause between polls while the watch is trusted.
  CHECK(loop.eventually([&] { return !rival.held(); }, 10s));
}

TEST_CASE_METHOD(ControllerFixture,
                 "a child's change is work for its owner, and for its last one") {
  auto& secrets = loop.make<k8s::Store<k8s::Owned>>(
      loop, client, k8s::WatchOptions{k8s::secret_resource, ns.name()}, [](json::Value object) {
        k8s::Owned view;
        k8s::decode_metadata(object, view, std::array{k8s::pod_resource, k8s::job_resource});
        return view;
      });
  controller.owns(secrets, k8s::pod_resource.kind);
  secrets.start();
  const auto owned_by = [](const char* api, const char* kind, const char* owner) {
    return fmt::format(
        R"({{"metadata":{{"name":"child","ownerReferences":[{{"apiVersion":"{}","kind":"{}","name":"{}","uid":"1","controller":true}}]}}}})",
        api, kind, owner);
  };
  const auto next_steps = [&](std::size_t count) {
    loop.eventually([&] { return steps.size() >= count; });
    return join(std::exchange(steps, {}), " ");
  };
  ns.call("POST", k8s::secret_resource.collection_path(ns.name()), owned_by("v1", "Pod", "a"));
  CHECK(next_steps(1) == "a");
  ns.patch(k8s::secret_resource, "child", owned_by("batch/v1", "Job", "other"));
  CHECK(next_steps(1) == "a");
  ns.patch(k8s::secret_resource, "child", owned_by("v1", "Pod", "b"));
  CHECK(next_steps(1) == "b");
  ns.remove(k8s::secret_resource, "child");
  CHECK(next_steps(1) == "b");
}

}  // namespace
}  // namespace autoscaler::test
