// Runners in a cluster that teams share.

#include "tests/runners/fleet.h"

namespace autoscaler::test {
namespace {

struct Shared : Fleet {
  std::string grant(const std::string& scope) const {
    return "--allow-scope=" + ns.name().str() + '=' + scope;
  }
};

TEST_CASE_METHOD(Shared, "a refused pool's runners leave, and their jobs finish first", "[e2e]") {
  const k8s::Kind kind = GENERATE(from_range(every_kind));
  CAPTURE(kind.str());
  const std::string pool = add_runners(kind, "group: payments");
  add_deployment("idle", 1, "group: payments");
  ns.patch(summerwind::deployment_resource, "idle",
           R"({"spec":{"template":{"spec":{"labels":["idle"]}}}})");
  launch({grant("acme:payments")});
  await_runners(2);
  const std::string busy = run_job({.id = 1});
  CHECK(service().stop() == 0);

  const int tokens = github.calls.registration_tokens;
  launch({grant(kind == kinds::deployment ? "globex" : "acme:web")});
  CHECK(await_runners(1) == Names{busy});
  await_event(busy + " is busy, and is left to finish");
  ns.kubectl({"delete", pool, "runnerdeployment/idle", "--wait=false"});
  actions.finish(1);
  CHECK(leftovers().empty());
  CHECK(await_field("runnerdeployments,runnersets", ".items", "[]") == "[]");
  CHECK(actions.killed.empty());
  CHECK(github.calls.registration_tokens == tokens);
}

TEST_CASE_METHOD(Shared, "a refused namespace cannot have another's runner removed") {
  TestNamespace other(loop);
  add_deployment("ci", 1);
  launch({grant("acme"), "--watch-namespace=" + ns.name().str() + ',' + other.name().str()});
  const std::string victim = await_runners(1).front();
  const std::int64_t id = actions.listing(victim)->id;
  const std::string claimed = GENERATE(true, false) ? victim : "forged";
  const auto create = [&](const std::string& yaml) {
    return other.kubectl({"create", "--output=jsonpath={.metadata.uid}", "--filename",
                          files.write("forged.yaml", yaml)});
  };
  const std::string owner = create(fmt::format(
      "{{apiVersion: {}, kind: Runner, metadata: {{name: forged}}, spec: {{organization: acme}}}}",
      summerwind::api_version));
  create(fmt::format(
      R"({{apiVersion: v1, kind: Pod, metadata: {{name: forged, labels: {{actions-runner: ""}},
      annotations: {{actions-runner/id: "{}"}},
      ownerReferences: [{{apiVersion: {}, kind: Runner, name: forged, uid: {}, controller: true}}]}},
    spec: {{nodeName: any, containers: [{{name: runner, image: x,
      env: [{{name: RUNNER_ORG, value: acme}}, {{name: RUNNER_NAME, value: {}}}]}}]}}}})",
      id, summerwind::api_version, owner, claimed));
  // A list from before the victim registered shows no such id, and the pod is simply deleted.
  REQUIRE(loop.eventually([&] {
    return count_of("its name or its id is another runner's", service().child().output()) > 0 ||
           count_of("deletionTimestamp", other.get(k8s::pod_resource, "forged")) > 0;
  }));
  CHECK(github.calls.removals == 0);
  CHECK(actions.listing(victim) != nullptr);
}

TEST_CASE_METHOD(Shared,
                 "with nobody chosen, the service does not start, and doctor gives the grants") {
  add_deployment("ci", 1, "group: web");
  const auto options = settings({"--watch-namespace="});
  const Ran served = run({"--metrics-addr=0"}, options);
  CHECK(served.exit_code == 2);
  CHECK_THAT(served.output, has("--allow-scope='*=*'"));
  const Ran checked = run({"doctor"}, options);
  CHECK(checked.exit_code == 1);
  CHECK_THAT(checked.output, has("the service will not start") &&
                                 has("add --allow-scope '" + ns.name().str() + "=acme:web'"));
  CHECK(github.calls.registration_tokens == 0);
}

TEST_CASE_METHOD(Shared, "a used volume is bound to no claim but its own pool's", "[e2e]") {
  const std::string storage_class = ns.name().str();
  const std::string volume = storage_class + "-only";
  const std::string request = fmt::format(
      "{{storageClassName: {}, accessModes: [ReadWriteOnce], resources: {{requests: {{storage: "
      "1Gi}}}}}}",
      storage_class);
  const std::string cache =
      "volumeClaimTemplates: [{metadata: {name: cache}, spec: " + request + "}]";
  add_volume("only", storage_class);
  add_runners(kinds::runner_set, cache);
  launch();
  const std::string first = await_runners(1).front();

  TestNamespace other(loop);
  other.kubectl(
      {"create", "--filename",
       files.write("claim.yaml",
                   "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: cache-" + first +
                       "}, spec: " + request + '}')});
  apply(fmt::format(
      "{{apiVersion: {}, kind: RunnerSet, metadata: {{name: ci-next}}, spec: {{organization: acme, "
      "replicas: 1, serviceName: ci, selector: {{}}, template: {{}}, {}}}}}",
      summerwind::api_version, cache));
  dismiss_all(kinds::runner_set);
  CHECK(await_field("pv/" + volume, ".status.phase", "Available") == "Available");
  // The binder goes through every claim once a second, and says so of those that find nothing.
  other.kubectl({"delete", "events", "--all"});
  CHECK(loop.eventually(
      [&] { return other.kubectl({"get", "events"}).find("cache-") != std::string::npos; }));
  CHECK(field("pv/" + volume, ".status.phase") == "Available");

  ns.patch(summerwind::runner_set_resource, "ci", R"({"spec":{"replicas":1}})");
  REQUIRE(loop.eventually([&] { return actions.registrations() == 1; }));
  const std::string second = github.runners.at("orgs/acme").front().name;
  CHECK_THAT(second, !has("next") && !has(first));
  CHECK(field("pvc/cache-" + second, ".spec.volumeName") == volume);
}

}  // namespace
}  // namespace autoscaler::test
