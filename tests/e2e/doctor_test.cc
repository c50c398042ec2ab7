#include "k8s/leadership/lease.h"
#include "tests/e2e/scenario.h"

namespace autoscaler::test {
namespace {

struct Doctor : Scenario {
  // Its findings, a line each: "SEVERITY SUBJECT: MESSAGE => FIX", with no namespace.
  std::string examine(int exit_code, const ServiceProcess::Options& options = {}) {
    const Ran ran = run_json({"doctor"}, options);
    INFO(ran.output);
    CHECK(ran.exit_code == exit_code);
    std::string lines;
    for (const json::Value each : ran.json()["findings"].items()) {
      CHECK_FALSE(each["fix"].text().empty());
      lines += fmt::format("{} {}: {} => {}\n", each["severity"].text(), each["subject"].text(),
                           each["message"].text(), each["fix"].text());
    }
    for (const std::string prefix = ns.name().str() + '/';
         lines.find(prefix) != std::string::npos;) {
      lines.erase(lines.find(prefix), prefix.size());
    }
    return lines;
  }

  void add_settled(const PoolSpec& pool) {
    ns.add_pool(pool);
    ns.patch(summerwind::deployment_resource, pool.name, R"({"spec":{"replicas":0}})");
  }
};

TEST_CASE_METHOD(Doctor, "doctor finds nothing in a sound setup, and writes nothing", "[e2e]") {
  add_settled({.group = "builders"});
  const std::string before = versions();
  auto options = with_github({default_group, {"Builders"}});
  options.flags.emplace_back("--github-hook=orgs/acme/hooks/7");
  github.log_attempt({}, 200);
  CHECK(examine(0, options).empty());
  CHECK_THAT(run({"doctor"}, options).output,
             has("ok       cluster: Kubernetes v1.") && has("Errors: 0. Warnings: 0."));
  CHECK_THAT(examine(0), has("warning credentials: there are none"));
  CHECK(versions() == before);
}

TEST_CASE_METHOD(Doctor, "doctor names broken, orphaned and shadowed pools", "[e2e]") {
  add_settled({});
  add_settled({.name = "twin"});
  add_settled(
      {.name = "spare", .annotations = R"("runner-autoscaler.dev/accept-overflow":"true")"});
  add_settled({.name = "wider", .labels = {"ci", "big"}, .duration = "1d"});
  add_settled({.name = "elsewhere", .group = "other"});
  ns.add_target({.name = "alone"});
  add_settled({.name = "parked",
               .labels = {"p"},
               .max = 0,
               .annotations = R"("runner-autoscaler.dev/timezone":"UTC")"});
  ns.add_budget("none", 1, R"("selector":{"matchLabels":{"no":"such"}})");
  const std::string everywhere = run({"doctor"}, {.flags = {"--watch-namespace="}}).output;
  CHECK(ns.remove_budgets());
  CHECK_THAT(everywhere, has("RunnerBudget none: no pool belongs to it"));
  const std::string warnings =
      examine(0, {.environment = {{"RUNNER_AUTOSCALER_GITHUB_HOOKS", "app"},
                                  {"RUNNER_AUTOSCALER_PORT_80_TCP", "x"}}});
  CHECK_THAT(warnings, has("RUNNER_AUTOSCALER_GITHUB_HOOKS: this variable sets no flag") &&
                           !has("_TCP") && has("runner-autoscaler.dev/timezone means nothing") &&
                           has("parked: its maxReplicas is 0"));
  CHECK_THAT(warnings, has("warning twin: it is shadowed: ci wins") &&
                           has("warning RunnerDeployment alone: it is orphaned") &&
                           has("warning wider: its trigger's duration"));
  CHECK(count_of("shadowed", warnings) == 1);

  ns.add_hra({.name = "lost"});
  ns.add_hra({.name = "second"}, "ci");
  ns.patch_hra_spec("spare", R"("metrics":[{"type":"Unknown"}])");
  ns.kubectl({"annotate", "hra", "wider", "runner-autoscaler.dev/priority=1"});
  CHECK_THAT(examine(1),
             has("error lost: it is orphaned: its target, RunnerDeployment lost, does not exist") &&
                 has("error second: ci already scales") &&
                 has("error spare: metrics[0] cannot be used") &&
                 has("warning ci: it is shadowed: wider wins"));
}

TEST_CASE_METHOD(Doctor, "doctor checks credentials, the App, groups and hooks") {
  add_settled({.group = "typo"});
  add_settled({.name = "theirs", .scope = R"("organization":"globex")"});
  add_settled({.name = "corp", .scope = R"("enterprise":"corp")"});
  auto options = with_github({default_group, {"builders"}});
  github.permissions = {"organization_self_hosted_runners"};
  CHECK_THAT(examine(1, options),
             has("error ci: its runner group \"typo\" does not exist in acme") &&
                 has("Default, builders") &&
                 has("warning App on acme: it lacks the permission actions") &&
                 has("warning App on globex: it is not installed") &&
                 has("=> pass --github-hook orgs/acme/hooks/7,") &&
                 has("warning enterprises/corp: an enterprise's hook has no delivery log"));

  options.flags.emplace_back("--github-hook=orgs/acme/hooks/7,orgs/acme/hooks/8");
  github.log_attempt({}, 502);
  CHECK_THAT(examine(1, options), has("hooks/7: its latest workflow_job delivery failed") &&
                                      has("hooks/8: it has no delivery log") &&
                                      has("lacks the permission organization_hooks"));

  github.fault = [](const http::Request&) {
    return FakeGitHub::error(404, "Integration not found");
  };
  CHECK_THAT(examine(1, options), has("error credentials: GitHub answered 404"));
  github.fault = nullptr;
  options.environment["GITHUB_TOKEN"] = "revoked-token";
  ns.patch_hra_spec("theirs", R"("githubAPICredentialsFrom":{"secretRef":{"name":"absent"}})");
  CHECK_THAT(examine(1, options), has("error credentials: GitHub answered 401") &&
                                      has("error theirs: the Secret absent cannot be used") &&
                                      !has("revoked-token"));
}

TEST_CASE_METHOD(Doctor, "doctor checks the cluster and the account's permissions") {
  add_settled({});
  auto stock = least_role();
  CHECK_THAT(examine(0, stock), has("warning permissions: this account may not list, watch pods") &&
                                    has("resources: [events], verbs: [create, patch]") &&
                                    has("not known whether it runs"));
  stock.flags.emplace_back("--enable-leader-election");
  CHECK_THAT(examine(1, stock), has("error permissions: this account may not create leases"));
  CHECK_THAT(
      examine(1, {.flags = {"--kubeconfig=" + LocalCluster::instance().file("admin.kubeconfig"),
                            "--as=nobody"}}),
      has("error permissions: this account may not get, list, watch, patch "
          "horizontalrunnerautoscalers") &&
          has("error pools: cannot read"));
  CHECK_THAT(examine(1, {.flags = {cluster_at(files, "127.0.0.1", 1)}}),
             has("error cluster: no answer from the API server"));
}

TEST_CASE_METHOD(Doctor,
                 "doctor says what is inert beside ARC, and which counts a cutover would change") {
  add_settled({.max = 2, .annotations = R"("runner-autoscaler.dev/time-zone":"Europe/Berlin")"});
  ns.patch(summerwind::deployment_resource, "ci", R"({"spec":{"replicas":5}})");
  add_settled({.name = "capped", .labels = {"x"}, .min = 3, .hra_labels = R"("team":"x")"});
  ns.add_budget("team", 1, R"("selector":{"matchLabels":{"team":"x"}})");
  const std::string alone = examine(0);
  ns.call(
      "POST", k8s::lease_resource.collection_path(ns.name()),
      R"({"metadata":{"name":"actions-runner-controller"},"spec":{"holderIdentity":"manager","leaseDurationSeconds":600}})");
  const std::string beside = examine(0, at_home());
  ns.remove(k8s::lease_resource, "actions-runner-controller");
  CHECK(ns.remove_budgets());
  CHECK_THAT(alone, has("ci: at a cutover its replicas would change from 5 to 0") &&
                        has("capped: at a cutover its replicas would change from 0 to 1") &&
                        !has("inert"));
  CHECK_THAT(beside, has("ci: its time-zone annotation is inert") &&
                         has("capped: the budget team is inert"));
}

TEST_CASE_METHOD(Doctor, "doctor names the scopes that a classic token lacks") {
  add_settled({});
  auto options = with_github({default_group});
  options.flags.insert(options.flags.end(),
                       {"--github-hook=orgs/acme/hooks/7", "--github-token=classic"});
  github.accepted_authorizations = {"Bearer classic"};
  github.log_attempt({}, 200);
  github.token_scopes = "admin:org";
  CHECK_THAT(examine(0, options),
             has("lacks the scope repo,") && has("lacks the scope admin:org_hook,"));
  github.token_scopes = "admin:org, admin:org_hook, repo";
  CHECK(examine(0, options).empty());
}

TEST_CASE_METHOD(Doctor, "doctor suggests a time zone for a recurring schedule with an offset") {
  add_settled({});
  const auto findings = [&](const std::string& offset, const std::string& rule) {
    ns.patch_hra_spec("ci",
                      fmt::format(R"("scheduledOverrides":[{{"startTime":"2020-06-01T08:00:00{0}",
        "endTime":"2020-06-01T18:00:00{0}","minReplicas":0{1}}}])",
                                  offset, rule));
    return examine(0);
  };
  const std::string daily = R"(,"recurrenceRule":{"frequency":"Daily"})";
  CHECK_THAT(findings("Z", daily), !has("time-zone"));
  CHECK_THAT(findings("+02:00", ""), !has("time-zone"));
  CHECK_THAT(findings("+02:00", daily), has("annotate hra ci runner-autoscaler.dev/time-zone="));
  CHECK_THAT(examine(0, {.environment = {{"TZ", "Europe/Berlin"}}}), !has("time-zone"));
  ns.kubectl({"annotate", "hra", "ci", "runner-autoscaler.dev/time-zone=Europe/Berlin"});
  CHECK_THAT(examine(0), !has("time-zone"));
}

}  // namespace
}  // namespace autoscaler::test
