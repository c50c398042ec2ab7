// Runners that are registered just in time.

#include "tests/runners/fleet.h"

namespace autoscaler::test {
namespace {

struct JustInTime : Fleet {
  JustInTime() {
    github.organizations.at("acme").groups = {
        default_group, {.name = "Web", .inherited = true}, {.name = "Web"}};
    never_logged.insert("JITCONFIG");
    github.issue = [this](const FakeGitHub::JitRequest& request) {
      const auto issued = actions.issue({request.scope, request.name, request.labels});
      return issued ? std::optional(FakeGitHub::JitConfig{issued->id, issued->config})
                    : std::nullopt;
    };
  }
  ~JustInTime() { CHECK(kubelet.refused_tokens == 0); }
  JustInTime(const JustInTime&) = delete;
  JustInTime& operator=(const JustInTime&) = delete;

  void annotate(const std::string& pool, const std::string& value = "jit") const {
    ns.kubectl({"annotate", "--overwrite", pool, "runner-autoscaler.dev/registration=" + value});
  }
  std::string add_jit(k8s::Kind kind, const std::string& spec = "") const {
    std::string pool = add_runners(kind, spec);
    annotate(pool);
    return pool;
  }
  void refuse_pods() {
    ns.kubectl({"create", "quota", "pods", "--hard=pods=0"});
    REQUIRE(await_field("quota/pods", ".status.used.pods", "0") == "0");
  }
  void await_refusals(int count) {
    REQUIRE(loop.eventually([&] {
      return service().metric(R"(runner_events_total{reason="FailedCreate"})") >= count;
    }));
  }

  const std::vector<FakeGitHub::JitRequest>& asked = github.calls.jit_configs;
};

TEST_CASE_METHOD(JustInTime, "a just-in-time runner takes a job, and leaves nothing", "[e2e]") {
  const k8s::Kind kind = GENERATE(from_range(every_kind));
  CAPTURE(kind.str());
  add_jit(kind, "group: web");
  launch();
  const std::string pod = await_runners(1).front();
  REQUIRE(asked.size() == 1);
  CHECK(asked[0].name == pod);
  CHECK(asked[0].group == 3);
  CHECK(asked[0].labels == Names{"ci", "linux", "self-hosted", "x64"});
  CHECK(asked[0].work_folder == "/home/runner/_work");
  const std::string config = fmt::format("JITCONFIG{}", actions.listing(pod)->id);
  CHECK_THAT(ns.kubectl({"get", "pods,runners,events", "--output=json"}), !has(config));

  CHECK(run_job({.id = 1, .labels = {"ci", "linux"}}) == pod);
  actions.finish(1);
  await_runners(1);
  REQUIRE(loop.eventually([&] { return asked.size() == 2; }));
  await_runners(1);
  dismiss_all(kind);
  CHECK(leftovers().empty());
  CHECK(actions.killed.empty());
  CHECK(github.calls.registration_tokens == 0);
  CHECK(github.calls.listings == 1);
}

TEST_CASE_METHOD(JustInTime, "the annotation rolls a pool out, and a misspelt one does not") {
  const std::string pool = add_runners(GENERATE(kinds::deployment, kinds::runner_set));
  launch();
  const std::string first = await_runners(1).front();
  annotate(pool, "jti");
  await_event("can only be jit");
  CHECK(kubelet.pods() == Names{first});
  annotate(pool);
  const std::string second = await_successor(first);
  REQUIRE(asked.size() == 1);
  CHECK(asked[0].name == second);
  CHECK(asked[0].group == 1);
}

TEST_CASE_METHOD(JustInTime, "a lone Runner's Secret loses its token with the annotation") {
  const std::string runner = add_runners(summerwind::kinds::runner);
  launch();
  run_job({.id = 1});
  annotate(runner);
  actions.finish(1);
  REQUIRE(loop.eventually([&] { return !asked.empty(); }));
  await_runners(1);
  CHECK_THAT(field("secret/ci-registration", ".data"), has("jitconfig") && !has("token"));
}

TEST_CASE_METHOD(JustInTime, "a refused pod costs one registration, which serves once it fits") {
  refuse_pods();
  add_jit(kinds::deployment);
  launch();
  await_refusals(2);
  ns.kubectl({"delete", "quota", "pods"});
  await_runners(1);
  CHECK(asked.size() == 1);
}

TEST_CASE_METHOD(JustInTime, "a registration that got no pod is removed, even after a restart") {
  const k8s::Kind kind = GENERATE(kinds::deployment, kinds::runner_set);
  const bool restarts = GENERATE(false, true);
  CAPTURE(kind.str(), restarts);
  refuse_pods();
  add_jit(kind);
  launch();
  await_refusals(1);
  CHECK(actions.registrations() == 1);
  if (restarts) {
    CHECK(service().stop() == 0);
  }
  dismiss_all(kind);
  if (restarts) {
    launch();
  }
  CHECK(leftovers().empty());
}

TEST_CASE_METHOD(JustInTime, "a just-in-time pod that never starts is unregistered") {
  kubelet.set_fate(FakeKubelet::Fate::stays_pending);
  add_jit(kinds::deployment);
  launch();
  await_event("RunnerCreated");
  dismiss_all(kinds::deployment);
  CHECK(leftovers().empty());
}

TEST_CASE_METHOD(JustInTime, "a name that is taken is freed only once its runner is offline") {
  github.runners["orgs/acme"].push_back({.name = "ci", .id = 900});
  add_jit(summerwind::kinds::runner);
  launch();
  await_event("already has a runner named ci, which is at work");
  CHECK(github.calls.removals == 0);
  CHECK(kubelet.pods().empty());
  actions.listing("ci")->offline = true;
  await_runners(1);
  CHECK(actions.listing("ci")->id != 900);
}

TEST_CASE_METHOD(JustInTime, "a runner whose pod has yet to start keeps its name from another's") {
  kubelet.set_fate(FakeKubelet::Fate::stays_pending);
  TestNamespace other(loop);
  add_jit(summerwind::kinds::runner);
  launch({"--watch-namespace=" + ns.name().str() + ',' + other.name().str()});
  await_event("RunnerCreated");
  other.kubectl(
      {"create", "--filename",
       files.write("namesake.yaml",
                   fmt::format("{{apiVersion: {}, kind: Runner, spec: {{organization: acme}}, "
                               "metadata: {{name: ci, annotations: {{{}: jit}}}}}}",
                               summerwind::api_version, summerwind::annotation::registration))});
  service().await_log("is another pod's");
  CHECK(github.calls.removals == 0);
}

TEST_CASE_METHOD(JustInTime, "a registration whose reply is lost is replaced") {
  github.fault = [&](const http::Request& request) -> std::optional<http::Response> {
    if (!request.url.ends_with("generate-jitconfig") || actions.registrations() > 0 ||
        github.calls.removals > 0) {
      return std::nullopt;
    }
    actions.issue({"orgs/acme", json::Document::parse(request.body)->root()["name"].text()});
    return FakeGitHub::error(502, "Bad Gateway");
  };
  add_jit(kinds::runner_set);
  launch();
  await_runners(1);
  CHECK(actions.registrations() == 1);
  CHECK(github.calls.removals == 1);
}

TEST_CASE_METHOD(JustInTime, "an unknown group is reported, and holds up no other pool") {
  add_deployment("lost", 40, "group: nowhere");
  annotate("runnerdeployment/lost");
  add_jit(kinds::runner_set);
  launch();
  CHECK_THAT(await_event("acme has no runner group of its own named nowhere"),
             has("NoRegistrationToken"));
  CHECK_THAT(await_runners(1).front(), has("ci-"));
  CHECK(asked.size() == 1);
  CHECK(github.calls.listings < 40);
}

TEST_CASE_METHOD(JustInTime,
                 "doctor says which pools need the annotation, and handback which lose it") {
  const std::string pool =
      add_runners(kinds::deployment, "group: web, image: 'ghcr.io/actions/actions-runner:2'");
  const auto doctor = [&](const std::string& scope) {
    return run({"doctor"}, settings({"--allow-scope=" + ns.name().str() + '=' + scope})).output;
  };
  const std::string token = "token that is good for any";
  const std::string image = "does not register itself";
  CHECK_THAT(doctor("acme:web"), has(token) && has(image) && has("registration: jit"));
  CHECK_THAT(doctor("acme"), !has(token) && has(image));
  CHECK_THAT(run({"handback"}, settings()).output, !has("just in time"));
  annotate(pool);
  ns.apply_example("just-in-time");
  CHECK_THAT(doctor("acme:web"), !has(token) && !has(image) && !has("are ignored"));
  CHECK_THAT(run({"handback"}, settings()).output, has("ARC cannot register runners just in time"));
  // It looks for a running service in every namespace first, and makes do without.
  CHECK(take_missing_rights() == std::set<std::string>{"list /apis/coordination.k8s.io/v1/leases"});
  set_image("summerwind/actions-runner:latest");
  CHECK_THAT(doctor("acme:web"), has("its image is ARC's, which needs a token"));
}

}  // namespace
}  // namespace autoscaler::test
