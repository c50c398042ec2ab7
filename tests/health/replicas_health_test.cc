#include "tests/health/views.h"

namespace autoscaler::test {
namespace {

// The second of the two does not lead.
struct TwoReplicas : Scenario {
  TwoReplicas() {
    install_roles("replicas=2");
    ns.add_pool({});
    const ServiceProcess::Options options{
        .flags = {signed_in_here(), "--enable-leader-election", "--sync-period=1s"}};
    start(options).await_log(R"("msg":"leading")");
    start(options).await_log("another replica leads");
  }

  ServiceProcess& leader() { return processes.front(); }

  void await_status(ServiceProcess& replica, const std::string& text) {
    await([&] {
      return replica.get(replica.metrics_url() + "/status?format=json").body.find(text) !=
             std::string::npos;
    });
  }

  std::string notes() { return field("lease/runner-autoscaler-notes", ".metadata.annotations"); }
};

TEST_CASE_METHOD(TwoReplicas,
                 "a job with no pool shows on every replica, until any hears that it has started") {
  const JobPayload typo{.id = 7, .labels = {"self-hosted", "cii"}};
  deliver(typo);
  await_status(leader(), R"("unmatched":[{"job":"acme/app#7")");
  await_status(leader(), R"("labels":["self-hosted","cii"])");

  CHECK(
      leader()
          .deliver({.action = "in_progress", .id = 7, .labels = typo.labels, .runner = "elsewhere"})
          .status == 200);
  await_status(leader(), R"("unmatched":[])");
  await([&] { return service().metric("unplaced_jobs") == 0; });
  await([&] { return notes().empty(); });
}

TEST_CASE_METHOD(
    TwoReplicas,
    "every view tells of a wrong secret that only a follower has met, until it stops") {
  http::Request forged = signed_delivery(service().webhook_url(), JobPayload().json());
  set_header(forged, "X-Hub-Signature-256", "sha256=" + std::string(64, '0'));
  CHECK(service().send(forged).status == 401);
  CHECK_THAT(check_every_view(*this, {}, "WebhookSecret", {}), has("different secrets"));
  await_status(leader(), "it refuses every delivery");

  CHECK(service().stop() == 0);
  CHECK(notes().empty());
  await_event("its troubles are gone");
}

TEST_CASE_METHOD(TwoReplicas,
                 "the note of a replica that was killed is removed once it has expired") {
  ns.call("POST", k8s::lease_resource.collection_path(ns.name()),
          R"({"metadata":{"name":"runner-autoscaler-notes","annotations":{"other":"kept",
          "note.runner-autoscaler.dev/a":"{\"until\":\"2020-01-01T00:00:00Z\",\"refusedDeliveries\":\"stale\"}",
          "note.runner-autoscaler.dev/b":"["}}})");
  await([&] { return notes() == R"({"other":"kept"})"; });
  CHECK_THAT(status(), has(R"("failures":[])"));
}

TEST_CASE_METHOD(Fleet, "by default, a pod's trouble is told within 30 s of its creation") {
  kubelet.set_fate(FakeKubelet::Fate::stays_pending);
  add_deployment("ci", 0);
  ns.add_hra({});
  launch({"--sync-period=1m"});
  actions.queue({});
  hold_up_first_pod(*this, unschedulable);
  const Timestamp created = *parse_timestamp(field("pods", ".items[0].metadata.creationTimestamp"));
  await_event("no node can take its pods");
  const Timestamp told =
      *parse_timestamp(field("events", R"(.items[?(@.reason=="NeedsAttention")].firstTimestamp)"));
  CHECK((told - created).count() >= 20);
  CHECK((told - created).count() <= 30);
}

}  // namespace
}  // namespace autoscaler::test
