#pragma once

#include "tests/simulation/simulated_store.h"
#include "tests/support/builders.h"
#include "tests/support/catch.h"
#include "tests/support/engine.h"
#include "tests/support/test_loop.h"

namespace autoscaler::test {

inline const k8s::ObjectKey calm{k8s::Namespace("sim"), k8s::ObjectName("calm")};

// An engine with two pools, "busy" and "calm", on a simulated clock and store.
struct SimulatedPools {
  SimulatedPools() {
    store.on_change = [this](const SimulatedStore::Change& /*change*/) { link.wake_watches(); };
    add_pool("busy");
    add_pool("calm");
    rest();
  }

  void add_pool(const std::string& name) {
    store.create(
        summerwind::deployment_resource, name,
        fmt::format(
            R"({{"spec":{{"template":{{"spec":{{"organization":"acme","labels":["{}"]}}}}}}}})",
            name));
    store.create(hra::hra_resource, name,
                 fmt::format(R"({{"metadata":{{"labels":{{"pool":"{0}"}}}},"spec":{{
      "scaleTargetRef":{{"name":"{0}"}},"minReplicas":0,"maxReplicas":9,"scaleDownDelaySecondsAfterScaleOut":0,
      "scaleUpTriggers":[{{"githubEvent":{{"workflowJob":{{}}}},"duration":"1h"}}]}}}})",
                             name));
  }

  void rest() { loop.advance(5s); }

  // It returns 25 ms later, which is enough for every write that does not wait.
  void send(github::JobAction action, const std::string& pool, std::int64_t id) {
    github::JobEvent event{.action = action, .job = make_job({pool})};
    event.job.id = github::JobId(id);
    const auto decision = loop.start(engine.job_sink()->dispatch({}, std::move(event)));
    loop.advance(25ms);
    loop.finish(decision);
  }

  std::int64_t number(const k8s::Resource& kind, const std::string& pool, std::string_view part,
                      std::string_view field) const {
    return must(json::Document::parse(store.all(kind).at(pool)))
        .root()[part][field]
        .integer()
        .value();
  }
  std::int64_t replicas(const std::string& pool = "calm") const {
    return number(summerwind::deployment_resource, pool, "spec", "replicas");
  }
  std::int64_t status() const {
    return number(hra::hra_resource, "calm", "status", "desiredReplicas");
  }

  TestLoop loop;
  SimulatedStore& store = loop.make<SimulatedStore>(loop->clock());
  StoreLink& link = loop.make<StoreLink>(loop, store, 1);
  k8s::Client& client = loop.make<k8s::Client>(
      loop, link, k8s::Config{.server = "https://store.invalid"}, k8s::Identity());
  Engine& engine = loop.make<Engine>(
      loop, client, nullptr,
      scaling::Settings{
          .controllers = {scaling::webhook_controller, scaling::arc::autoscaler_controller},
          .namespaces = calm.ns});
};

}  // namespace autoscaler::test
