#include <csignal>

#include "common/formats/json.h"
#include "tests/e2e/scenario.h"

namespace autoscaler::test {
namespace {

struct Outage : Scenario {
  void start_behind_relay(bool await_ready = true) {
    start({.flags = {cluster_at(files, "127.0.0.1", relay.port())}, .await_ready = await_ready});
  }
  http::Response probe(const std::string& path) {
    return service().get(service().metrics_url() + path);
  }

  Relay& relay = loop.make<Relay>(loop, cluster_port());
};

TEST_CASE_METHOD(Outage, "a delivery before the first lists waits for them", "[e2e]") {
  ns.add_pool({});
  relay.set_open(false);
  start_behind_relay(false);
  const auto reply = loop.start(service().begin(JobPayload()));
  service().await_log("cannot follow a kind");
  CHECK(probe("/healthz").status == 200);
  CHECK(probe("/readyz").status == 503);
  CHECK_THAT(probe("/readyz").body, has("no answer from the API server"));
  relay.set_open(true);
  CHECK(must(loop.finish(reply)).body == "scaled ci by 1");
  CHECK(probe("/readyz").status == 200);
}

TEST_CASE_METHOD(Outage, "what cannot be stored gets a 503 in time, and is stored later", "[e2e]") {
  ns.add_pool({});
  start_behind_relay();
  relay.set_open(false);
  const MonoTime sent = loop->now();
  const auto response = service().deliver({});
  CHECK(loop->now() - sent < 10s);
  CHECK(response.status == 503);
  CHECK_THAT(response.body, has("not stored in time") && has("no answer from the API server"));
  CHECK(probe("/healthz").status == 200);
  relay.set_open(true);
  CHECK(ns.await_replicas(1) == 1);
}

TEST_CASE_METHOD(Outage, "SIGTERM turns readiness off, finishes the delivery in hand and exits 0",
                 "[e2e]") {
  ns.add_pool({});
  start_behind_relay();
  relay.set_open(false);
  const auto reply = loop.start(service().begin(JobPayload()));
  service().await_log("cannot write reservations");
  service().child().signal(SIGTERM);
  CHECK(loop.eventually([&] { return probe("/readyz").body == "shutting down"; }));
  relay.set_open(true);
  CHECK(must(loop.finish(reply)).body == "scaled ci by 1");
  CHECK(service().stop() == 0);
  CHECK(ns.target().replicas == 1);
}

TEST_CASE_METHOD(Scenario, "bad configuration exits 2 with the cause and the fix", "[e2e]") {
  const auto refusal = [&](Names flags, const std::string& secret = "s") {
    flags.insert(flags.begin(),
                 {service_binary(), "--webhook-addr=127.0.0.1:0", "--metrics-addr=0",
                  "--kubeconfig=" + LocalCluster::instance().file("service.kubeconfig")});
    Child child(flags, {{"GITHUB_WEBHOOK_SECRET_TOKEN", secret}});
    CHECK(child.wait() == 2);
    return child.output();
  };
  const std::string taken = fmt::format("127.0.0.1:{}", cluster_port());
  const std::string certificate = files.write("crt", make_certificate().certificate);
  CHECK_THAT(refusal({}, ""), has("no webhook secret") && has("--allow-unsigned"));
  CHECK_THAT(refusal({"--nope"}), has("there is no flag --nope; see --help"));
  CHECK_THAT(refusal({"--kubeconfig=/no/such/file"}), has("/no/such/file: No such file"));
  CHECK_THAT(refusal({"--context=prod"}), has("no context named \"prod\"; it has: local"));
  CHECK_THAT(refusal({"--webhook-addr=" + taken}), has("already in use; choose another address"));
  CHECK_THAT(refusal({"--metrics-addr=" + taken}), has("--metrics-addr: cannot listen"));
  CHECK_THAT(refusal({"--github-webhook-secret-file=" + files.write("empty", "\n")}),
             has("the file is empty"));
  CHECK_THAT(refusal({"--tls-cert-file=" + certificate, "--tls-private-key-file=" + certificate}),
             has("the key file: it holds no PEM block"));
  CHECK_THAT(run_command({service_binary(), "-help"}), has("--webhook-addr"));
}

TEST_CASE_METHOD(Outage, "a replica that knows its cache is stale does not answer from it",
                 "[e2e]") {
  start_behind_relay();
  relay.set_open(false);
  service().await_log("cannot follow a kind");
  ns.add_pool({});
  const auto reply = loop.start(service().begin(JobPayload()));
  CHECK(probe("/readyz").status == 200);
  CHECK_FALSE(loop.eventually([&] { return reply->has_value(); }, 300ms));
  relay.set_open(true);
  CHECK(must(loop.finish(reply)).body == "scaled ci by 1");
}

TEST_CASE_METHOD(Scenario, "a restart of the API server loses nothing, and the watches go on") {
  ns.add_pool({});
  start();
  play("Q1 P1");
  LocalCluster::instance().restart(loop);
  CHECK(service().get(service().webhook_url() + "/healthz").status == 200);
  play("Q2");
  ns.remove(k8s::pod_resource, runner_of(1));
  ns.patch(hra::hra_resource, "ci", R"({"spec":{"minReplicas":5}})");
  CHECK(loop.eventually([&] { return ns.reservations() == Names{"acme/app#2"}; }));
  CHECK(ns.await_replicas(6) == 6);
}

TEST_CASE_METHOD(Scenario, "an annotation that is damaged or newer costs no reservation", "[e2e]") {
  ns.add_pool({});
  start();
  play("Q1");
  const bool newer = GENERATE(true, false);
  const std::string annotation = newer ? R"({"v":2})" : R"({"v":1,"jobs":[[)";
  ns.patch(hra::hra_resource, "ci",
           fmt::format(R"({{"metadata":{{"annotations":{{"runner-autoscaler.dev/ledger":{}}}}}}})",
                       json::Writer().string(annotation).str()));
  service().await_log(newer ? "from a newer version" : "is damaged");
  CHECK(play("Q2 Q1 P2 D1") == Counts{2, 2, 2, 1});
  CHECK(ns.await_replicas(1) == 1);
  CHECK((ns.hra().annotation("ledger") == annotation) == newer);
}

}  // namespace
}  // namespace autoscaler::test
