#include "k8s/leadership/lease.h"
#include "tests/e2e/scenario.h"

namespace autoscaler::test {
namespace {

TEST_CASE_METHOD(Scenario, "the tenancy example serves its own repository, and no other", "[e2e]") {
  ns.apply_example("tenancy");
  ns.kubectl({"annotate", "hra", "everything", "runner-autoscaler.dev/priority=9"});
  ns.patch_hra_spec("everything", R"("metrics":[{"type":"PercentageRunnersBusy"}])");
  auto options = with_github({default_group});
  options.flags.push_back("--allow-scope=" + ns.name().str() + "=acme/site");
  start(options);
  const std::string reason =
      "--allow-scope does not let the namespace " + ns.name().str() + " serve acme";

  CHECK(deliver({.id = 1, .repository = "acme/site"}) == "scaled site by 1");
  CHECK_THAT(deliver({.id = 2}), has(no_pool) && has("/everything might, if it were usable") &&
                                     has("/everything: " + reason));
  CHECK_THAT(deliver({.id = 2, .labels = {"gpu"}}), has(no_pool) && !has("might"));
  CHECK_THAT(service().await_log("pool needs attention"), has(reason));
  CHECK_THAT(service().await_log("cannot poll"), has(reason));

  // Neither a pod with the runner's name nor a completion brings it a job.
  ns.add_pod("runner", "everything");
  deliver({.action = "in_progress", .id = 1, .repository = "acme/site", .runner = "runner"});
  deliver({.action = "in_progress", .id = 2, .runner = "runner"});
  deliver({.action = "completed", .id = 3});
  CHECK(ns.reservations("site") == Names{"acme/site#1"});
  CHECK_FALSE(ns.hra("everything").annotation("ledger"));
  CHECK(github.calls.all == 0);
}

TEST_CASE_METHOD(Scenario, "a refused pool that polls falls to its minimum") {
  ns.add_pool({.min = 1});
  ns.patch_hra_spec("ci", R"("metrics":[{"type":"PercentageRunnersBusy"}])");
  ns.patch(summerwind::deployment_resource, "ci", R"({"spec":{"replicas":8}})");
  start({.flags = {"--allow-scope=elsewhere=acme"}});
  CHECK(ns.await_replicas(1) == 1);
}

TEST_CASE_METHOD(Scenario, "a namespace that --allow-scope does not name only releases its jobs",
                 "[e2e]") {
  ns.add_pool({});
  start();
  play("Q1");
  CHECK(service().stop() == 0);
  start({.flags = {"--allow-scope=elsewhere=acme"}});
  CHECK(play("Q2 D1") == Counts{1, 0});
  CHECK(ns.await_replicas(0) == 0);
}

// Two teams, in namespaces of their own.
struct Teams : Scenario {
  ServiceProcess::Options both(ServiceProcess::Options options, const std::string& own_grant,
                               const std::string& other_grant) const {
    options.flags.insert(options.flags.end(),
                         {"--watch-namespace=" + ns.name().str() + ',' + other.name().str(),
                          "--allow-scope=" + ns.name().str() + '=' + own_grant,
                          "--allow-scope=" + other.name().str() + '=' + other_grant});
    return options;
  }

  // The other's ledger says that job 1 has finished, and that it runs job 2 and holds job 3.
  void forge(const std::string& repository) {
    const auto now = loop->timestamp().time_since_epoch().count();
    other.kubectl(
        {"annotate", "hra", "ci",
         fmt::format(
             R"(runner-autoscaler.dev/ledger={{"v":1,"jobs":[[2,{0},2],[1,0,0,9]],"done":[[{0},1]]}})",
             now)});
    other.patch_hra_spec(
        "ci",
        fmt::format(R"("capacityReservations":[{{"name":"{0}#2",{1}}},{{"name":"{0}#3",{1}}}])",
                    repository, R"("replicas":1,"expirationTime":"2999-01-01T00:00:00Z")"));
  }

  TestNamespace other{loop};
  const std::vector<FakeGitHub::Group> groups{
      default_group, {"payments", {{"app"}}}, {"web", {{"site"}}}};
};

TEST_CASE_METHOD(Teams, "a forged ledger speaks for no job that its pool is not allowed", "[e2e]") {
  ns.add_pool({.group = "payments"});
  const auto [scope, group, grant, named] =
      GENERATE(table<std::string, std::string, std::string, std::string>(
          {{"globex", "", "globex", "acme/app"},
           {"globex", "", "globex", "globex/app"},
           {"acme", "", "globex", "acme/app"},
           {"acme", "web", "acme:web", "acme/app"}}));
  CAPTURE(scope, grant, named);
  other.add_pool({.scope = R"("organization":")" + scope + '"', .group = group});
  forge(named);
  start(both(with_github(groups), "acme:payments", grant));
  CHECK(play("Q1 Q2 Q3 P2") == Counts{1, 2, 3, 3});
  CHECK(ns.await_replicas(3) == 3);
  CHECK(play("D3 Q3 Q4") == Counts{2, 2, 3});
}

TEST_CASE_METHOD(Teams, "a pool gets no job in a group that its namespace was not granted",
                 "[e2e]") {
  ns.add_pool({.group = "payments"});
  other.add_pool({.group = "payments", .annotations = R"("runner-autoscaler.dev/priority":"9")"});
  const auto options = both(with_github(groups), "acme:payments", "acme:web");
  start(options);
  CHECK(play("Q1") == Counts{1});
  CHECK_THAT(run({"doctor"}, options).output, has(R"(serve acme in the runner group "payments")"));

  // Nor does it gain by having its own group count as visible.
  other.patch(summerwind::deployment_resource, "ci",
              R"({"spec":{"template":{"spec":{"group":"web"}}}})");
  other.patch_hra_spec("ci", R"("githubAPICredentialsFrom":{"secretRef":{"name":"missing"}})");
  service().await_log("/missing cannot be used");
  CHECK(play("Q2") == Counts{2});
  CHECK(other.reservations().empty());
}

TEST_CASE_METHOD(Teams, "nor does an enterprise's ledger, for an organization that is not in it") {
  ns.add_pool({});
  other.add_pool({.scope = R"("enterprise":"corp")"});
  forge("acme/app");
  start(both({}, "acme", "enterprises/corp"));
  CHECK(play("Q1 Q2 Q3 Q4 Q5") == Counts{1, 2, 3, 4, 5});
}

TEST_CASE_METHOD(Teams, "a deleted pool's jobs leave its namespace only if GitHub confirms them") {
  ns.add_pool({.annotations = R"("runner-autoscaler.dev/accept-overflow":"true")"});
  other.add_pool({});
  other.add_pool(
      {.name = "small", .max = 1, .annotations = R"("runner-autoscaler.dev/priority":"9")"});
  other.patch_hra_spec(
      "ci",
      R"("capacityReservations":[{"name":"acme/app#1","replicas":1,"expirationTime":"2999-01-01T00:00:00Z"},
      {"name":"acme/app#2","replicas":1,"expirationTime":"2999-01-01T00:00:00Z"}])");
  start(both({}, "acme", "acme"));
  other.remove(hra::hra_resource, "ci");
  CHECK(loop.eventually([&] { return other.reservations("small").size() == 2; }));
  other.remove(hra::hra_resource, "small");
  CHECK(loop.eventually([&] { return service().metric("unplaced_jobs") == 2; }));
  CHECK(play("Q3") == Counts{1});
}

TEST_CASE_METHOD(Teams,
                 "a cordoned pool with a grant for one group keeps its jobs over a restart") {
  ns.add_pool({.group = "payments"});
  const auto options = both(with_github(groups), "acme:payments", "acme:web");
  start(options);
  play("Q1");
  ns.kubectl({"annotate", "hra", "ci", "runner-autoscaler.dev/cordon=true"});
  CHECK(service().stop() == 0);
  start(options);
  CHECK(deliver({.id = 1}) == "ci: the job already has a reservation");
}

struct Leases : Teams {
  Leases() { ns.add_pool({}); }
  ~Leases() { CHECK_NOTHROW(must(loop.run(other.send("DELETE", path(other))))); }
  Leases(const Leases&) = delete;
  Leases& operator=(const Leases&) = delete;

  static std::string path(const TestNamespace& where) {
    return k8s::lease_resource.object_path(where.key("actions-runner-controller"));
  }
  void hold(const std::string& holder) {
    other.call("POST", k8s::lease_resource.collection_path(other.name()),
               fmt::format(R"({{"metadata":{{"name":"actions-runner-controller"}},
                   "spec":{{"holderIdentity":"{}","leaseDurationSeconds":3600}}}})",
                           holder));
  }
  // Makes a cluster-scoped object such as ARC's chart has, and returns its name for kubectl.
  std::string install_arc(bool by_webhook) {
    if (!by_webhook) {
      ns.kubectl({"create", "clusterrolebinding", "arc",
                  "--clusterrole=arc-actions-runner-controller-manager",
                  "--serviceaccount=" + other.name().str() + ":manager"});
      return "clusterrolebinding/arc";
    }
    ns.call(
        "POST", k8s::validating_webhook_resource.collection_path({}),
        fmt::format(
            R"({{"metadata":{{"name":"arc"}},"webhooks":[{{"name":"validate.runner.actions.summerwind.dev",
                "admissionReviewVersions":["v1"],"sideEffects":"None",
                "clientConfig":{{"service":{{"name":"webhook","namespace":"{}"}}}}}}]}})",
            other.name().str()));
    return "validatingwebhookconfiguration/arc";
  }
};

TEST_CASE_METHOD(Leases, "a tenant's Lease stops nobody") {
  hold("tenant");
  start();
  CHECK_THAT(service().await_log("ignoring a Lease"), has(other.name().str()));
  play("Q1");
  CHECK(ns.await_replicas(1) == 1);
  CHECK_THAT(run({"doctor"}).output,
             has("set --arc-lease " + other.key("actions-runner-controller").str()));
}

TEST_CASE_METHOD(Leases, "ARC's Lease counts where its cluster-scoped objects say that it lives") {
  const std::string object = install_arc(GENERATE(true, false));
  hold("manager");
  start().await_log("not scaling");
  // As in a take-over, which removes the webhooks first.
  ns.kubectl({"delete", object});
  other.patch(k8s::lease_resource, "actions-runner-controller",
              R"({"spec":{"holderIdentity":"next"}})");
  service().await_log("next holds the Lease");
}

TEST_CASE_METHOD(Leases, "a service for some namespaces takes no Lease outside them") {
  allow_runners();
  const std::string object = install_arc(true);
  hold("");
  ns.call("POST", k8s::lease_resource.collection_path(ns.name()),
          R"({"metadata":{"name":"actions-runner-controller"}})");
  start(at_home({.flags = {"--controllers=runners"}})).await_log("managing runners");
  // Both are judged in one pass, so by the second renewal here, the other has had its turn.
  std::set<std::string> renewals;
  CHECK(loop.eventually([&] {
    renewals.insert(
        k8s::decode_lease(must(json::Document::parse(ns.call("GET", path(ns)))).root()).renew_time);
    return renewals.size() > 2;
  }));
  CHECK_THAT(other.call("GET", path(other)), !has("runner-autoscaler:"));
  ns.kubectl({"delete", object});
  ns.call("DELETE", path(ns));
}

}  // namespace
}  // namespace autoscaler::test
