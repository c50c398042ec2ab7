// A pool has the runners that it should, whatever else acts on the cluster.

#include "common/formats/base64.h"
#include "server/http/listener.h"
#include "tests/runners/fleet.h"

namespace autoscaler::test {
namespace {

// It removes a cluster-wide object, which the other tests would meet.
struct Cleanup {
  Cleanup(TestNamespace& in, std::string what) : ns(in), objects(std::move(what)) {}
  Cleanup(const Cleanup&) = delete;
  Cleanup& operator=(const Cleanup&) = delete;
  ~Cleanup() {
    CHECK_NOTHROW(ns.kubectl({"delete", "--ignore-not-found", objects, ns.name().str()}));
  }

  TestNamespace& ns;
  std::string objects;
};

TEST_CASE_METHOD(Fleet, "a GitOps sync that writes replicas removes no runner") {
  const auto kind = GENERATE(kinds::deployment, kinds::runner_set);
  ns.add_pool({.min = 6, .kind = kind});
  if (GENERATE(true, false)) {
    launch();
  } else {
    for (const char* controllers : {"--controllers=webhook,autoscaler", "--controllers=runners"}) {
      auto options = settings();
      std::erase_if(options.flags,
                    [](const std::string& flag) { return flag.starts_with("--controllers"); });
      options.flags.emplace_back(controllers);
      start(options);
    }
  }
  const Names pods = await_runners(6);
  for (const std::string replicas : {"0", "null", "1"}) {
    ns.kubectl({"patch", std::string(kind.str()), "ci", "--type=merge", "--patch",
                R"({"spec":{"replicas":)" + replicas + "}}"});
    CHECK(ns.await_replicas(6) == 6);
  }
  await_lists(2);
  INFO(service().child().output());
  CHECK(kubelet.pods() == pods);
  CHECK(service().metric(R"(runner_events_total{reason="RunnerRetired"})") == 0);
}

TEST_CASE_METHOD(Fleet, "a target without replicas waits a moment for its HRA, and then has one") {
  launch();
  ns.add_target({});
  REQUIRE(loop.eventually([&] {
    return ns.get(summerwind::deployment_resource, "ci").find("finalizers") != std::string::npos;
  }));
  ns.add_hra({});
  ns.add_target({.name = "fixed"});
  CHECK(await_runners(1).front().starts_with("fixed-"));
  CHECK(kubelet.created == 1);
}

TEST_CASE_METHOD(Fleet, "in a rollout that has no room, idle runners give way one at a time") {
  const auto& [replicas, by_quota] = GENERATE(table<std::size_t, bool>({{1, true}, {2, false}}));
  if (by_quota) {
    ns.kubectl({"create", "quota", "pods", fmt::format("--hard=pods={}", replicas)});
    REQUIRE(await_field("quota/pods", ".status.used.pods", "0") == "0");
  } else {
    kubelet.set_capacity(replicas);
  }
  add_deployment("ci", static_cast<int>(replicas));
  launch();
  await_runners(replicas);
  set_image("runner:2");
  std::size_t fewest = replicas;
  REQUIRE(loop.eventually([&] {
    fewest = std::min(fewest, actions.registrations());
    return std::cmp_equal(github.calls.removals, replicas) && actions.registrations() == replicas;
  }));
  CHECK(fewest == replicas - 1);
  await_runners(replicas);
  CHECK(count_of("runner:2", field("pods", ".items[*].spec.containers[0].image")) == replicas);
}

TEST_CASE_METHOD(Fleet,
                 "a template that the quota could never take leaves the old runner serving") {
  ns.kubectl({"create", "quota", "cpu", "--hard=requests.cpu=1"});
  REQUIRE(await_field("quota/cpu", R"(.status.used.requests\.cpu)", "0") == "0");
  add_deployment("ci", 1, "dockerEnabled: false, resources: {requests: {cpu: 600m}}");
  launch();
  const Names old = await_runners(1);
  add_deployment("ci", 1, "dockerEnabled: false, resources: {requests: {cpu: 1100m}}");
  await_event("exceeded quota");
  await_lists(3);
  CHECK(await_runners(1) == old);
}

TEST_CASE_METHOD(Fleet,
                 "a job that is queued while its pool is being replaced is held for the new one") {
  ns.add_pool({});
  launch();
  run_job({.id = 1});
  ns.remove(summerwind::deployment_resource, "ci");
  await_event("is busy");
  actions.queue({.id = 2}, 0s);
  await_deliveries();
  CHECK(ns.reservations().size() == 2);
  actions.finish(1);
  REQUIRE(await_field("rdeploy", ".items", "[]") == "[]");
  actions.queue({.id = 3}, 0s);
  await_deliveries();
  ns.add_target({});
  CHECK(loop.eventually([&] { return actions.finished.size() == 3; }));
}

TEST_CASE_METHOD(Fleet, "an admission webhook that is down is reported on the pool") {
  std::optional<Cleanup> webhook(std::in_place, ns, "validatingwebhookconfigurations");
  apply(fmt::format(R"(apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {{name: {0}}}
webhooks:
  - name: down.example.com
    clientConfig: {{url: "https://127.0.0.1:1"}}
    rules: [{{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}}]
    namespaceSelector: {{matchLabels: {{kubernetes.io/metadata.name: {0}}}}}
    admissionReviewVersions: [v1]
    sideEffects: None)",
                    ns.name().str()));
  REQUIRE(loop.eventually([&] {
    return must(loop.run(ns.send("POST",
                                 k8s::pod_resource.collection_path(ns.name()) + "?dryRun=All",
                                 TestNamespace::pod_manifest("probe", "ci", kinds::deployment))))
               .status == 500;
  }));
  add_deployment("ci", 1);
  launch();
  CHECK_THAT(await_event("FailedCreate"), has("down.example.com"));
  webhook.reset();
  await_runners(1);
}

TEST_CASE_METHOD(Fleet, "a policy that edits each new RunnerReplicaSet leads to only one") {
  const Cleanup webhook(ns, "mutatingwebhookconfigurations");
  const Certificate tls = make_certificate();
  int calls = 0;
  auto& listener = loop.make<
      server::Listener>(loop, server::Limits(), [&calls](const http::Request& request) {
    ++calls;
    return [](std::string review) -> Task<http::Response> {
      co_return http::Response{
          .headers = {{"Content-Type", "application/json"}},
          .body = fmt::format(
              R"({{"apiVersion":"admission.k8s.io/v1","kind":"AdmissionReview","response":
              {{"uid":"{}","allowed":true,"patchType":"JSONPatch","patch":"{}"}}}})",
              must(json::Document::parse(review)).root()["request"]["uid"].text(),
              encode_base64(
                  R"([{"op":"add","path":"/spec/template/spec/image","value":"mirror/runner"}])"))};
    }(request.body);
  });
  listener.set_tls(*server::make_tls_context(tls.certificate, tls.key));
  apply(fmt::format(R"(apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {{name: {0}}}
webhooks:
  - name: policy.example.com
    clientConfig: {{url: "https://{1}", caBundle: {2}}}
    rules: [{{apiGroups: ["*"], apiVersions: ["*"], operations: [CREATE], resources: [runnerreplicasets]}}]
    namespaceSelector: {{matchLabels: {{kubernetes.io/metadata.name: {0}}}}}
    admissionReviewVersions: [v1]
    sideEffects: None)",
                    ns.name().str(), listener.listen({"127.0.0.1"})->str(),
                    encode_base64(tls.certificate)));
  REQUIRE(loop.eventually([&] {
    ns.call("POST", summerwind::replica_set_resource.collection_path(ns.name()) + "?dryRun=All",
            R"({"apiVersion":"actions.summerwind.dev/v1alpha1","kind":"RunnerReplicaSet",
                "metadata":{"name":"probe"},"spec":{"template":{"spec":{"organization":"acme"}}}})");
    return std::exchange(calls, 0) > 0;
  }));
  add_deployment("ci", 2);
  launch();
  await_runners(2);
  CHECK(await_field("rdeploy/ci", ".status.updatedReplicas", "2") == "2");
  CHECK(field("rrs", ".items[*].spec.template.spec.image") == "mirror/runner");
  CHECK(calls == 1);
}

TEST_CASE_METHOD(Fleet, "deleting a pool's namespace makes nothing there, and raises no alarm") {
  ns.add_pool({.min = 2});
  ns.add_pool({.name = "set", .min = 1, .kind = kinds::runner_set});
  launch();
  await_runners(3);
  ns.kubectl({"delete", "namespace", ns.name().str(), "--wait=false"});
  REQUIRE(loop.eventually([&] { return kubelet.pods().empty() && actions.registrations() == 0; },
                          1min));
  CHECK(await_field("rdeploy,runnersets,hra", ".items", "[]") == "[]");
  CHECK(kubelet.created == 3);
  CHECK_THAT(service().child().output(), !has(R"("level":"warn)") && !has("being terminated"));
}

TEST_CASE_METHOD(Fleet, "claims that a RunnerSet retains outlast it, and go to its next runner") {
  add_volume("only", "retained");
  const std::string claims =
      R"(workDir: /build, volumeClaimTemplates: [{metadata: {name: build}, spec:
      {storageClassName: retained, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}], )";
  const std::string policy =
      "persistentVolumeClaimRetentionPolicy: {whenDeleted: Retain, whenScaled: Retain}";
  const std::string pool = add_runners(kinds::runner_set, claims + policy);
  launch();
  const std::string pod = run_job({.id = 1});
  const std::string claim = field("pvc", ".items[*].metadata.uid");
  actions.finish(1);
  CHECK(run_job({.id = 2}) == pod);
  ns.kubectl({"delete", pool, "--wait=false"});
  actions.finish(2);
  REQUIRE(await_field("runnersets,pods,secrets", ".items", "[]") == "[]");
  CHECK(service().stop() == 0);
  launch();

  add_runners(kinds::runner_set, claims);
  CHECK(run_job({.id = 3}) == pod);
  CHECK(field("pvc", ".items[*].metadata.uid") == claim);
  dismiss_all(kinds::runner_set);
  actions.finish(3);
  CHECK(leftovers().empty());
}

}  // namespace
}  // namespace autoscaler::test
