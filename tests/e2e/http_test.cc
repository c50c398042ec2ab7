#include "common/formats/json.h"
#include "common/http/url.h"
#include "github/webhooks/signature.h"
#include "tests/e2e/scenario.h"

namespace autoscaler::test {
namespace {

TEST_CASE_METHOD(Scenario, "each listener has its routes", "[e2e]") {
  ns.add_pool({});
  const bool tls = GENERATE(true, false);
  start({.flags = tls ? Names{} : Names{"--tls-cert-file=", "--tls-private-key-file="}});
  const std::string webhook = service().webhook_url();
  const std::string metrics = service().metrics_url();
  CHECK(webhook.starts_with(tls ? "https://" : "http://"));
  for (const std::string& url : {webhook + "/healthz", webhook + "/readyz", metrics + "/healthz",
                                 metrics + "/readyz?verbose"}) {
    CHECK(service().get(url).body == "ok");
  }
  for (const char* path : {"/", "/any/path", "/metrics", "/status"}) {
    CHECK(service().get(webhook + path).body == "webhook server is running");
  }
  CHECK(service().get(metrics + "/other").status == 404);
  CHECK(service().send(signed_delivery(metrics, JobPayload().json())).status == 405);
  CHECK(service().send({.method = "PUT", .url = webhook}).status == 405);

  CHECK(service().send(signed_delivery(webhook + "/any/path", JobPayload().json())).body ==
        "scaled ci by 1");
  CHECK(service().send(signed_delivery(webhook, R"({"zen":"x"})", "ping")).body == "pong");
  CHECK_THAT(service().send(signed_delivery(webhook, "{}", "push")).body,
             has("ignored the event \"push\""));
  CHECK_THAT(deliver({.action = "rerouted"}), has("\"rerouted\" changes no reservation"));
  CHECK(service().metric(R"(deliveries_total{outcome="reserved"})") == 1);
  CHECK(service().metric(R"(deliveries_total{outcome="ignored"})") == 3);
  CHECK(service().metric("pools") == 1);
}

TEST_CASE_METHOD(Scenario, "a form is signed as it was sent", "[e2e]") {
  ns.add_pool({.labels = {"a b+c"}});
  start();
  std::string form = "payload=" + percent_encode(JobPayload{.labels = {"a b+c"}}.json());
  form.replace(form.find("%20"), 3, "+");
  auto request = signed_delivery(service().webhook_url(), form);
  set_header(request, "Content-Type", "application/x-www-form-urlencoded; charset=utf-8");
  CHECK(service().send(request).body == "scaled ci by 1");
}

TEST_CASE_METHOD(Scenario, "bad input gets its status and cause, and changes nothing", "[e2e]") {
  ns.add_pool({});
  start();
  REQUIRE(loop.eventually([&] { return ns.hra().status.desired_replicas == 0; }));
  const auto before = ns.hra().version;
  const auto request = [&](std::string body) {
    return signed_delivery(service().webhook_url(), std::move(body));
  };
  const auto refuses = [&](const http::Request& bad, int status, const std::string& cause) {
    const auto response = service().send(bad);
    CHECK(response.status == status);
    CHECK_THAT(response.body, has(cause));
  };
  const std::string good = JobPayload().json();

  auto edited = request(good);
  edited.body = "not even JSON";
  refuses(edited, 401, "does not match");
  edited = request(good);
  remove_header(edited, "X-Hub-Signature-256");
  refuses(edited, 401, "no X-Hub-Signature-256");
  edited = request(good);
  remove_header(edited, "X-GitHub-Event");
  refuses(edited, 400, "X-GitHub-Event");
  edited = request("other=1");
  set_header(edited, "Content-Type", "application/x-www-form-urlencoded");
  refuses(edited, 400, "no payload field");

  refuses(request(""), 400, "not JSON");
  refuses(request(good.substr(0, 100)), 400, "not JSON");
  refuses(request("[]"), 400, "must be a JSON object");
  refuses(request(R"({"action":"queued"})"), 400, "workflow_job is missing");
  refuses(request(R"({"action":"queued","workflow_job":{"id":1.00000000001e-2147483639}})"), 400,
          "workflow_job.id must be");
  refuses(request(std::string(1'000'000, '[')), 400, "nested deeper than 64");
  refuses(request(good + std::string(2U << 20U, ' ')), 413, "over 2 MiB");

  CHECK(ns.hra().version == before);
  CHECK(service().metric(R"(deliveries_total{outcome="unauthorized"})") == 2);
  CHECK(deliver({}) == "scaled ci by 1");
}

TEST_CASE_METHOD(Scenario, "unsigned deliveries are taken only when there is no secret", "[e2e]") {
  ns.add_pool({});
  const std::string secret = GENERATE("", "set");
  start({.flags = {"--allow-unsigned"}, .environment = {{"GITHUB_WEBHOOK_SECRET_TOKEN", secret}}});
  auto request = signed_delivery(service().webhook_url(), JobPayload().json());
  remove_header(request, "X-Hub-Signature-256");
  CHECK(service().send(request).status == (secret.empty() ? 200 : 401));
}

TEST_CASE_METHOD(Scenario, "secrets and certificates are renewed without a restart", "[e2e]") {
  start({.flags = {"--github-webhook-secret-file=" + files.write("secrets", "old\r\nnew\r\n")}});
  const auto accepts = [&](const std::string& secret) {
    auto ping = signed_delivery(service().webhook_url(), "{}", "ping");
    set_header(ping, "X-Hub-Signature-256", github::sign("{}", Secret(secret)));
    return service().send(ping).status == 200;
  };
  const Certificate renewed = make_certificate();
  const auto serves_renewed = [&] {
    const auto trust = std::make_shared<http::ConnectionOptions>(
        http::ConnectionOptions{.authorities = renewed.certificate});
    return static_cast<bool>(
        loop.run(ns.transport().send({.url = service().webhook_url()}, {.connection = trust})));
  };
  CHECK((accepts("old") && accepts("new")));

  files.write("secrets", "");
  service().files().write("tls.crt", renewed.certificate);
  service().await_log("the file is empty");
  service().await_log("the key does not belong");
  CHECK((accepts("old") && !accepts("")));
  CHECK_FALSE(serves_renewed());

  files.write("secrets", "new\n");
  service().files().write("tls.key", renewed.key);
  CHECK(loop.eventually([&] { return !accepts("old"); }));
  CHECK(accepts("new"));
  CHECK(loop.eventually(serves_renewed));
}

TEST_CASE_METHOD(Scenario, "no secret reaches the log, and no payload can forge a line", "[e2e]") {
  ns.add_pool({});
  auto options = with_github({});
  options.flags.insert(options.flags.end(), {"--log-level=debug", "--log-format=json"});
  start(options);
  deliver({});
  CHECK_THAT(deliver({.id = 2, .labels = {"x\nforged"}}), !has("\nforged"));
  CHECK(service().stop() == 0);

  const std::string log = service().child().output();
  const std::string cluster_token = file_content(LocalCluster::instance().file("service.token"));
  CHECK_THAT(log, has("installation token issued") && !has("ghs_") && !has("eyJ") && !has("MII") &&
                      !has(std::string(webhook_secret)) && !has(cluster_token.substr(0, 40)));
  for (const std::string& line : split(log, '\n')) {
    CHECK(must(json::Document::parse(line)).root()["ts"].string());
  }
}

}  // namespace
}  // namespace autoscaler::test
