// A scale set's runners, from their making to their removal.
#include <csignal>

#include "tests/scale_sets/set_fleet.h"

namespace autoscaler::test {
namespace {

using Fate = FakeKubelet::Fate;

const std::string counts =
    ".status.phase} {.status.currentRunners} {.status.pendingEphemeralRunners} "
    "{.status.runningEphemeralRunners";

TEST_CASE_METHOD(SetFleet, "a set's job gets a runner in ARC's shape, and leaves nothing",
                 "[e2e]") {
  add_set(R"("ephemeralRunnerMetadata":{"labels":{"team":"web"}},
             "ephemeralRunnerConfigSecretMetadata":{"annotations":{"keep":"no"}})");
  ns.kubectl({"label", the_set, "cost=ci", "argocd.argoproj.io/instance=app"});
  serve({"--exclude-label-propagation-prefix=argocd."});
  const std::int64_t id = await_session().id;
  const std::string runner = run(1);

  CHECK(await_field(the_set, counts, "Running 1 0 1") == "Running 1 0 1");
  CHECK(field(the_set, ".metadata.annotations.runner-scale-set-id") == std::to_string(id));
  const std::string job = fmt::format("Running {} acme/app", actions.listing(runner)->id);
  CHECK(await_field("ephemeralrunner/" + runner,
                    ".status.phase} {.status.runnerId} {.status.jobRepositoryName", job) == job);
  CHECK(await_field("ephemeralrunnersets", ".items[*].spec.replicas", "1") == "1");

  const std::string pod = ns.get(k8s::pod_resource, runner);
  CHECK_THAT(pod, has(R"("actions-ephemeral-runner":"True")") && has(R"("team":"web")") &&
                      has(R"("cost":"ci")") && !has("argocd") && has(R"(/busy":"true")") &&
                      has("acme/app run 7001: build") && has(R"("restartPolicy":"Never")"));
  CHECK_THAT(ns.kubectl({"get", "pods,ephemeralrunners,ephemeralrunnersets,events", "-o=json"}),
             !has(fmt::format("JITCONFIG{}", actions.listing(runner)->id)));
  CHECK_THAT(ns.get(k8s::secret_resource, runner), has("jitToken") && has(R"("keep":"no")"));
  CHECK_THAT(ns.kubectl({"get", "poddisruptionbudgets"}), has("runner-autoscaler"));

  actions.finish(1);
  CHECK(remains().empty());
  CHECK(await_field(the_set, counts, "Running 0 0 0") == "Running 0 0 0");
  CHECK(kubelet.created == 1);
  never_logged.insert(R"("event":"NeverRegistered")");
}

TEST_CASE_METHOD(SetFleet, "minRunners wait idle beside the jobs, and maxRunners holds") {
  add_set(R"("minRunners":1,"maxRunners":3)");
  serve();
  CHECK(await_session().capacity == "3");
  await_runners(1);
  run(1);
  await_runners(2);
  run(2);
  run(3);
  actions.queue({.id = 4});
  await([&] {
    return service().metric(fmt::format(
               R"(jobs{{namespace="{}",pool="ci",kind="AutoscalingRunnerSet",state="backlog"}})",
               ns.name().str())) == 1;
  });
  CHECK(kubelet.created == 3);

  edit_set(R"("maxRunners":4)");
  await([&] { return !actions.runner_of(4).empty() && sets.find("ci")->capacity == "4"; });
  CHECK(sets.sessions_opened == 1);
}

TEST_CASE_METHOD(SetFleet, "a cancelled job's runner goes while another job runs") {
  add_set();
  serve();
  const std::string busy = run(1);
  kubelet.set_fate(Fate::stays_pending);
  actions.queue({.id = 2});
  CHECK(await_field(the_set, counts, "Running 2 1 1") == "Running 2 1 1");

  // An empty poll takes no pod from a job that waits for a node.
  sets.poll_length = 0s;
  sets.expire_token(*sets.find("ci"));
  await([this, wanted = sets.polls + 4] { return sets.polls >= wanted; });
  CHECK(kubelet.pods().size() == 2);

  actions.cancel(2);
  CHECK(await_runners(1) == Names{busy});
  CHECK(await_field(the_set, counts, "Running 1 0 1") == "Running 1 0 1");
  CHECK(actions.registrations() == 1);
}

TEST_CASE_METHOD(SetFleet, "a pod that was refused is made once the refusal has ended") {
  ns.kubectl(
      {"label", "namespace", ns.name().str(), "pod-security.kubernetes.io/enforce=restricted"});
  add_set();
  serve();
  actions.queue({.id = 1});
  await_event("violates PodSecurity");
  await([&] {
    return count_of("PodSecurity", field("ephemeralrunners", ".items[*].status.message")) > 0;
  });
  CHECK_THAT(Scenario::run({"explain", "--repo=acme/app", "--labels=ci"}, options()).output,
             has("cannot create a runner's pod"));

  ns.kubectl({"label", "namespace", ns.name().str(), "pod-security.kubernetes.io/enforce-"});
  await([&] { return !actions.runner_of(1).empty(); });
  CHECK(actions.registrations() == 1);
}

TEST_CASE_METHOD(SetFleet, "a rollout holds maxRunners, and goes on taking jobs", "[e2e]") {
  add_set(R"("minRunners":1,"maxRunners":2)");
  serve({"--update-strategy=" + GENERATE(as<std::string>(), "immediate", "eventual")});
  const std::string busy = run(1);
  await_runners(2);

  set_runner_image("runner:2");
  CHECK(await_field("pods", ".items[?(@.spec.containers[0].image==\"runner:2\")].status.phase",
                    "Running") == "Running");
  CHECK(field("pod/" + run(2), ".spec.containers[0].image") == "runner:2");
  CHECK(actions.runner_of(1) == busy);

  actions.finish(1);
  CHECK(await_field("ephemeralrunnersets",
                    ".items[*].spec.ephemeralRunnerSpec.spec.containers[0].image",
                    "runner:2") == "runner:2");
  CHECK(sets.sessions_opened == 1);
}

TEST_CASE_METHOD(SetFleet, "runners that fail are replaced, with a pause and the cause") {
  const auto [fate, cause] =
      GENERATE(std::pair{Fate::outdated, "GitHub no longer takes this version"},
               std::pair{Fate::init_fails, "no licence"},
               std::pair{Fate::never_registers, "NeverRegistered"});
  kubelet.set_fate(fate);
  add_set(R"("maxRunners":1)");
  serve({"--runner-registration-timeout=1s"});
  const std::int64_t id = await_session().id;
  actions.queue({.id = 1});
  await_event(cause);

  kubelet.set_fate(Fate::runs);
  await([&] { return !actions.runner_of(1).empty(); });
  CHECK(sets.find("ci")->id == id);
  actions.finish(1);
  CHECK(remains().empty());
}

TEST_CASE_METHOD(SetFleet, "a killed runner frees its place, and its config is not used again") {
  sets.absent_runners_give_404 = true;
  add_set(R"("maxRunners":1)");
  serve();
  const std::string first = run(1);
  actions.queue({.id = 2});
  await_field("pod/" + first, ".metadata.labels.runner-autoscaler\\.dev/busy", "true");
  ns.kubectl({"delete", "pod", first, "--force"});
  expected_kills = 1;

  await([&] { return !actions.runner_of(2).empty(); });
  CHECK(actions.runner_of(2) != first);
  await_event("JobInterrupted");
  actions.finish(2);
  CHECK(remains().empty());
  CHECK(kubelet.refused_tokens == 0);
}

TEST_CASE_METHOD(SetFleet, "deleting a set, a revision or a runner lets its job finish", "[e2e]") {
  add_set(R"("minRunners":1)");
  serve();
  const std::string busy = run(1);
  await_runners(2);
  ns.kubectl({"delete", GENERATE(as<std::string>(), "ephemeralrunners", "ephemeralrunnersets"),
              "--all", "--wait=false"});
  await_event("WaitingForJob");
  await([&] { return kubelet.created == 3 && kubelet.pods().size() == 2; });

  // Its credentials going first holds nothing up.
  ns.remove(k8s::secret_resource, "github");
  ns.remove(scale_set::set_resource, "ci");
  await_event("1 runners to finish their jobs and leave GitHub, such as " + busy);
  actions.finish(1);
  CHECK(remains().empty());
  CHECK(await_field("autoscalingrunnersets,ephemeralrunnersets", ".items[*].kind", "").empty());
  CHECK(sets.sets.empty());
}

TEST_CASE_METHOD(SetFleet, "a schedule sets minRunners, and a bad one is named") {
  add_set();
  serve();
  await_session();
  const auto annotate = [&](const std::string& value) {
    ns.kubectl({"annotate", "--overwrite", the_set, "runner-autoscaler.dev/" + value});
  };
  annotate(fmt::format(
      "scheduled-overrides=- startTime: {}\r\n  endTime: {}\r\n  minReplicas: 2\r\n",
      format_timestamp(loop.timestamp() + 1s), format_timestamp(loop.timestamp() + 5s)));
  await_runners(2);
  CHECK(remains().empty());

  annotate("time-zone=Mars/Olympus");
  await_event("time-zone is ignored");
}

TEST_CASE_METHOD(SetFleet, "scale sets and legacy pools share one process") {
  const FakeKubelet& legacy = loop.make<FakeKubelet>(loop, ns.client(), ns.name(), actions);
  install(
      "runner-autoscaler", source_path("deploy/chart"),
      {"--show-only=templates/rbac.yaml",
       "--set=controllers={runners,scale-sets},arcLease=none,watchNamespace=" + ns.name().str()});
  add_deployment("old", 1);
  add_set("", "new");
  ServiceProcess::Options both = settings();
  both.flags =
      options({both.flags.front(), "--controllers=runners,scale-sets", "--arc-lease=none"}).flags;
  start(both);

  CHECK(run(1, "ci") == legacy.pods().at(0));
  CHECK_THAT(run(2, "new"), Catch::Matchers::StartsWith("new-"));
  await([&] { return service().metric(R"(runner_events_total{reason="RunnerCreated"})") == 2; });
  CHECK(count_of("\nrunner_autoscaler_runner_writes_total", metrics()) == 1);
}

// SET_JOBS gives it another length.
TEST_CASE_METHOD(SetFleet, "sets' jobs all run through repeats, lost sessions and killed leaders",
                 "[whole]") {
  const std::int64_t total =
      parse_integer(value_of(process_environment(), "SET_JOBS")).value_or(300);
  const Names election{"--enable-leader-election", "--leader-election-id=runner-autoscaler"};
  const Names names{"a", "b", "ci"};
  sets.repeats_messages = sets.loses_events = true;
  sets.session_patience = 20s;
  add_set(R"("maxRunners":10)", "a");
  add_set(R"("minRunners":2)", "b");
  add_set();
  serve(election).await_log("managing scale sets");
  for (const std::string& name : names) {
    await_session(name);
  }

  std::int64_t queued = 0;
  const auto ended = [&] { return std::ssize(actions.finished) + std::ssize(actions.killed); };
  const auto feed = [&](std::int64_t count) {
    for (; queued < std::min(count, ended() + 60); ++queued) {
      actions.queue({.id = queued + 1, .labels = {names.at(static_cast<std::size_t>(queued % 3))}},
                    100ms + loop->jitter(900ms));
    }
    return queued == count;
  };
  for (std::int64_t round = 1; queued < total; ++round) {
    await([&, count = std::min(total, round * 50)] { return feed(count); });
    sets.forget_session(*sets.find(names.at(static_cast<std::size_t>(round % 3))));
    if (round % 4 == 2) {
      set_runner_image(fmt::format("runner:{}", round));
    }
    if (round % 25 == 3) {
      service().child().signal(SIGKILL);
      serve(election).await_log("managing scale sets");
    }
  }
  await([&] { return ended() == total; });
  edit_set(R"("minRunners":0)", "b");
  loop.eventually([&] { return kubelet.pods().empty(); });
  CHECK(remains().empty());
  fmt::print("{} jobs ran on {} pods, under {} leaders and {} sessions\n", total, kubelet.created,
             processes.size(), sets.sessions_opened);
}

}  // namespace
}  // namespace autoscaler::test
