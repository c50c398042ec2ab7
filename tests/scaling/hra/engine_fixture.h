#pragma once

#include "github/api_url.h"
#include "tests/support/builders.h"
#include "tests/support/catch.h"
#include "tests/support/engine.h"
#include "tests/support/fake_github.h"
#include "tests/support/local_cluster.h"

// The loops on a real API server, with a clock that can skip ahead and watches that can be held.
namespace autoscaler::test {

using github::JobAction;
using scaling::Outcome;

// Holds back what watches of HRAs bring, which makes a replica's cache stale, and injects faults.
struct LaggingWatch final : http::Transport {
  explicit LaggingWatch(http::Transport& real) : inner(real) {}

  Task<Result<http::Response>> send(http::Request request, http::CallOptions options) override {
    if (options.on_data && request.url.find(hra::hra_resource.plural) != std::string::npos) {
      deliver = std::exchange(options.on_data, [this](std::string_view bytes) {
        held += bytes;
        return lagging || deliver(std::exchange(held, {}));
      });
    }
    reads += request.method == "GET" && request.url.find("/pods") == std::string::npos ? 1 : 0;
    if (auto response = fault ? fault(request) : std::nullopt) {
      co_return *response;
    }
    const std::optional<Latch> gate = request.method == "PATCH" ? patch_replies : std::nullopt;
    auto response = co_await inner.send(std::move(request), std::move(options));
    if (gate) {
      co_await gate->wait();
    }
    co_return response;
  }

  http::Transport& inner;
  bool lagging = false;
  int reads = 0;
  std::optional<Latch> patch_replies;  // If there is one, they wait for it.
  std::function<std::optional<http::Response>(const http::Request&)> fault;
  std::string held;
  std::function<bool(std::string_view)> deliver;
};

struct EngineFixture {
  // Unlike `start`, this waits for nothing.
  Engine& launch(http::Transport& transport, github::Client* api = nullptr) {
    const auto config = LocalCluster::instance().config("service");
    auto& client = loop.make<k8s::Client>(loop, transport, config, must(load_identity(config)));
    return loop.make<Engine>(loop, client, api, settings);
  }

  Engine& start(http::Transport& transport, github::Client* api = nullptr) {
    auto& engine = launch(transport, api);
    REQUIRE(loop.eventually([&] { return engine.readiness() && engine.idle(); }));
    return engine;
  }
  Engine& start() { return start(ns.transport()); }

  static Task<scaling::Decision> begin(Engine& engine, JobAction action, std::int64_t id,
                                       const std::string& runner = "") {
    github::JobEvent event{
        .action = action, .job = make_job(), .runner = github::RunnerName(runner)};
    event.job.id = github::JobId(id);
    return engine.job_sink()->dispatch({}, std::move(event));
  }

  Outcome send(Engine& engine, JobAction action, std::int64_t id, const std::string& runner = "") {
    const Outcome outcome = loop.run(begin(engine, action, id, runner)).outcome;
    REQUIRE(loop.eventually([&] { return engine.idle(); }));
    return outcome;
  }

  Outcome start_on(Engine& engine, std::int64_t id, const std::string& pool = "ci") {
    ns.add_pod(fmt::format("runner-{}", id), pool);
    return send(engine, JobAction::in_progress, id, fmt::format("runner-{}", id));
  }

  // Skips ahead in steps, so that no write is under way when the clock jumps.
  void pass(Engine& engine, Duration duration) {
    for (const MonoTime end = loop->now() + duration; loop->now() < end;) {
      loop.advance(std::min<Duration>(2s, std::chrono::ceil<Duration>(end - loop->now())));
      REQUIRE(loop.eventually([&] { return engine.idle(); }));
    }
  }

  github::Client& connect_github() {
    github.organizations["acme"].groups = {{.name = "Default", .is_default = true}};
    github.accepted_authorizations = {"Bearer t"};
    return loop.make<github::Client>(
        loop, github,
        github::Config{must(github::api_root("https://github.invalid")), "",
                       github::FixedCredentials{Secret("Bearer t")}});
  }

  TestLoop loop{TestLoop::Time::flowing};
  TestNamespace ns{loop};
  LaggingWatch& lag = loop.make<LaggingWatch>(ns.transport());
  FakeGitHub& github = loop.make<FakeGitHub>(loop, "");
  scaling::Settings settings{
      .controllers = {scaling::webhook_controller, scaling::arc::autoscaler_controller},
      .namespaces = ns.name()};
};

}  // namespace autoscaler::test
