#include <filesystem>

#include "k8s/codec.h"
#include "tests/e2e/scenario.h"

namespace autoscaler::test {
namespace {

// ARC's stock ClusterRole for its webhook server, as kubectl arguments.
const std::vector<std::pair<std::string, std::string>> stock_rules{
    {"get,list,watch,patch,update", "hra"},
    {"get,list,watch", "runnersets"},
    {"get,list,watch,create,patch,update,delete", "runnerdeployments"},
    {"get,patch,update", "hra/status,runnerdeployments/status"}};

struct Cutover : Scenario {
  // What ARC's webhook server does for a `queued` and for a `completed`.
  void arc_gets(bool queued) {
    const hra::Hra hra = ns.hra();
    auto entries = hra.reservations;
    if (queued) {
      entries.push_back({"", 1, loop.timestamp(), loop.timestamp() + 10min});
    } else {
      entries.erase(entries.begin());
    }
    ns.patch(hra::hra_resource, "ci", hra::reservations_patch(hra.version, entries, std::nullopt));
  }
};

TEST_CASE_METHOD(Cutover, "as github-webhook-server it runs under ARC's role, flags and variables",
                 "[e2e]") {
  ns.add_pool({});
  ns.add_hra({.name = "broken"});
  auto options = with_rules(stock_rules);
  options.program =
      std::filesystem::path(service_binary()).replace_filename("github-webhook-server");
  options.flags.insert(options.flags.end(), {"--log-level=debug", "--queue-limit=100",
                                             "--runner-github-url=https://github.com"});
  options.environment = {{"GITHUB_WEBHOOK_SECRET_TOKEN", ""},
                         {"GITHUB_BASICAUTH_PASSWORD", "the controller's"}};
  Child unsigned_start({options.program, options.flags.at(0)}, options.environment);
  CHECK(unsigned_start.wait() == 2);
  CHECK_THAT(unsigned_start.output(), has("RUNNER_AUTOSCALER_ALLOW_UNSIGNED"));

  options.environment["RUNNER_AUTOSCALER_ALLOW_UNSIGNED"] = "true";
  start(options);
  CHECK(play("Q1 Q2 P1 D1") == Counts{1, 2, 2, 1});
  service().await_log("cannot write events");
  CHECK(service().stop() == 0);
  CHECK_FALSE(ns.target().replicas);
  const std::string log = service().child().output();
  INFO(log);
  for (const std::string kind : {"pods", "events"}) {
    CHECK(count_of(R"("level":"warn","msg":"doing without a kind","kind":")" + kind, log) == 1);
  }
  // The other two are for the unsigned deliveries and the broken HRA.
  CHECK(count_of(R"("level":"warn")", log) == 4);
}

TEST_CASE_METHOD(Cutover,
                 "a dry run under a read-only role shows what it would do, and writes nothing",
                 "[e2e]") {
  ns.add_pool({.max = 2});
  ns.patch(summerwind::deployment_resource, "ci", R"({"spec":{"replicas":1}})");
  arc_gets(true);
  // Nor does it write where it may.
  auto options = GENERATE(true, false)
                     ? with_rules({{"get,list,watch", "hra,runnerdeployments,runnersets,pods"}})
                     : ServiceProcess::Options();
  options.flags.insert(options.flags.end(), {"--dry-run", "--enable-leader-election"});
  const std::string before = versions();
  start(options);
  const auto shows = [&](const std::string& text) {
    std::string status;
    loop.eventually([&] {
      return (status = service().get(service().metrics_url() + "/status?format=json").body)
                 .find(text) != std::string::npos;
    });
    CHECK_THAT(status, has(text));
  };
  for (const int id : {1, 2, 3}) {
    CHECK(deliver({.id = id}) == "scaled ci by 1\nthis is a dry run, so nothing was written");
  }
  CHECK_THAT(deliver({.id = 3}), has("already has a reservation"));
  shows(
      R"("replicas":2,"storedReplicas":1,"minReplicas":0,"maxReplicas":2,"running":0,"waiting":2,"backlog":1)");
  CHECK_THAT(service().get(service().metrics_url() + "/metrics").body,
             has("_dry_run 1") && !has("spec_replicas"));
  CHECK_THAT(service().await_log("would scale"), has(R"("mode":"dry-run")"));
  CHECK(versions() == before);

  // Its ledger outlasts ARC's writes, and follows the user's.
  arc_gets(false);
  ns.patch_hra_spec("ci", R"("maxReplicas":5)");
  shows(R"("replicas":3,"storedReplicas":1)");
  const std::string edited = versions();
  deliver_together(jobs(3, {.action = "completed"}));
  shows(R"("replicas":0,"storedReplicas":1)");
  CHECK(service().stop() == 0);
  CHECK(versions() == edited);
  CHECK_THAT(service().child().output(), !has("cannot write"));
}

TEST_CASE_METHOD(Cutover,
                 "jobs in flight survive a cutover from ARC, back to it, and from it again",
                 "[e2e]") {
  ns.add_pool({.max = 2, .duration = "5m"});
  arc_gets(true);  // Job 1.
  arc_gets(true);  // Job 2.
  const ServiceProcess::Options options{.flags = {"--controllers=webhook"}};
  start(options);
  CHECK(play("P1 Q3 Q4 P2 Q5 D1") == Counts{2, 3, 4, 4, 5, 4});
  CHECK(service().stop() == 0);
  ns.kubectl({"annotate", "hra", "ci", "runner-autoscaler.dev/places=2",
              "runner-autoscaler.dev/priority=3"});

  const std::string before = versions();
  CHECK_THAT(run({"handback", "--dry-run"}).output, has("would be handed back"));
  CHECK(versions() == before);
  CHECK(run({"handback"}).exit_code == 0);
  const hra::Hra hra = ns.hra();
  CHECK(hra.annotations == k8s::Labels{{"priority", "3"}});
  CHECK(ns.reservations() == Names{"acme/app#2", "acme/app#3", "acme/app#4", "acme/app#5"});
  for (const hra::Reservation& reservation : hra.reservations) {
    CHECK(reservation.live_at(loop.timestamp()));
    CHECK(reservation.expiration_time <= loop.timestamp() + 5min);
    CHECK(reservation.expiration_time == reservation.effective_time.value() + 5min);
  }
  CHECK_FALSE(run_json({"handback"}).json()["pools"].items().at(0)["changed"].boolean().value());
  CHECK(ns.hra().version == hra.version);

  arc_gets(false);  // Job 2.
  arc_gets(true);   // Job 6.
  start(options);
  CHECK(play("P3 P4 D3 D4 P5 P6 D5 D6") == Counts{4, 4, 3, 2, 2, 2, 1, 0});
}

TEST_CASE_METHOD(Cutover, "handback says when it cannot write, or when the service still runs") {
  ns.apply_example("leader-election");
  ns.add_pool({});
  const ServiceProcess::Options elected{
      .flags = {"--enable-leader-election", "--leader-election-namespace=" + ns.name().str()}};
  start(elected).await_log(R"("msg":"leading")");
  play("Q1");
  const Ran refused = run({"handback"}, with_rules({{"list", "hra,runnerdeployments,runnersets"}}));
  CHECK(refused.exit_code == 2);
  CHECK_THAT(refused.output, has("cannot write " + ns.key("ci").str()));
  CHECK_THAT(run({"handback"},
                 {.flags = {"--kubeconfig=" + LocalCluster::instance().file("admin.kubeconfig")}})
                 .output,
             has("stop the service"));
}

}  // namespace
}  // namespace autoscaler::test
