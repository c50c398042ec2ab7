#include "tests/health/views.h"
#include "tests/scale_sets/set_fleet.h"

namespace autoscaler::test {
namespace {

// Nothing runs the pods, so the test says which have started.
struct Spot : Scenario {
  Spot() {
    ns.add_pool(
        {.name = "spot", .delay = 600, .annotations = R"("runner-autoscaler.dev/priority":"1")"});
    ns.add_pool({.name = "steady",
                 .max = 3,
                 .annotations = R"("runner-autoscaler.dev/accept-overflow":"true")"});
    options.flags.insert(options.flags.end(), {"--sync-period=200ms", "--fallback-after=2s"});
  }

  std::string queue(std::int64_t id) {
    github.jobs[id] = {.id = id};
    return deliver({.id = id});
  }

  void await_jobs(std::size_t spot, std::size_t steady) {
    await([&] {
      return ns.reservations("spot").size() == spot && ns.reservations("steady").size() == steady;
    });
  }

  ServiceProcess::Options options = with_github({default_group});
};

TEST_CASE_METHOD(Spot,
                 "jobs leave a pool that gets no pods, and new ones pass it until a pod starts",
                 "[e2e]") {
  if (GENERATE(false, true)) {
    options.environment.clear();  // GitHub cannot be asked for the jobs' labels.
  }
  start(options);
  ns.add_pod("spot-1", "spot");
  hold_up_first_pod(*this, unschedulable);
  const Timestamp queued = loop.timestamp();
  CHECK(queue(1) == "scaled spot by 1");
  CHECK(queue(2) == "scaled spot by 1");
  await_jobs(0, 2);
  CHECK(loop.timestamp() >= queued + 2s);
  await_event("FallingBack");
  CHECK(ns.await_replicas(1, "spot") == 1);
  CHECK_THAT(run({"explain", "--repo=acme/app", "--labels=ci"}, options).output,
             has("/spot gets no pods"));

  CHECK(service().stop() == 0);
  start(options);
  CHECK(queue(3) == "scaled steady by 1");
  CHECK(queue(4) == "scaled spot by 1");  // There is no room elsewhere, until a job ends.
  deliver({.action = "completed", .id = 1});
  await_jobs(0, 3);

  hold_up_first_pod(*this, R"({"phase":"Running","conditions":[]})");
  await_event("FallbackEnded");
  CHECK(queue(5) == "scaled spot by 1");
  await_jobs(1, 3);
}

TEST_CASE_METHOD(Spot, "a job whose pod is in trouble does not make a free pod look busy") {
  ns.add_pool({.name = "witness",
               .labels = {"witness"},
               .annotations = R"("runner-autoscaler.dev/fallback-after":"4s")"});
  ns.add_pool({.name = "last",
               .labels = {"witness", "last"},
               .annotations = R"("runner-autoscaler.dev/accept-overflow":"true")"});
  ns.add_pod("spot-1", "spot");
  hold_up_first_pod(*this, R"({"phase":"Running"})");
  ns.add_pod("spot-0", "spot");
  hold_up_first_pod(*this, unschedulable);
  start(options);
  queue(1);
  deliver(github.jobs[1] = {.action = "in_progress", .id = 1, .runner = "spot-0"});
  queue(2);
  deliver(github.jobs[3] = {.id = 3, .labels = {"witness"}});
  await([&] { return ns.reservations("last").size() == 1; });
  CHECK(ns.reservations("spot").size() == 2);
}

TEST_CASE_METHOD(Spot, "a pool is no longer marked as falling back once no job can move") {
  ns.add_pool({.name = "left",
               .labels = {"left"},
               .annotations = R"("runner-autoscaler.dev/stalled":"2026-01-01T00:00:00Z")"});
  options.flags.emplace_back("--controllers=autoscaler");
  start(options).await_log("no longer falling back");
  CHECK(ns.await_replicas(0, "left") == 0);
}

TEST_CASE_METHOD(Spot, "a job stays where fallback is off, or where a pod is free for it") {
  ns.add_pool(
      {.name = "off",
       .labels = {"ci", "off"},
       .annotations =
           R"("runner-autoscaler.dev/fallback-after":"0","runner-autoscaler.dev/priority":"-1")"});
  ns.add_pool(
      {.name = "last",
       .labels = {"ci", "off", "witness"},
       .annotations =
           R"("runner-autoscaler.dev/accept-overflow":"true","runner-autoscaler.dev/priority":"-2")"});
  ns.add_pool({.name = "witness",
               .labels = {"witness"},
               .annotations = R"("runner-autoscaler.dev/fallback-after":"4s")"});
  ns.add_pod("spot-1", "spot");
  hold_up_first_pod(*this, R"({"phase":"Running"})");
  start(options);
  for (std::int64_t id = 0; const std::string label : {"ci", "off", "witness"}) {
    ++id;
    deliver(github.jobs[id] = {.id = id, .labels = {label}});
  }
  await([&] { return ns.reservations("witness").empty(); });
  CHECK(Counts{ns.reservations("spot").size(), ns.reservations("off").size(),
               ns.reservations("last").size()} == Counts{1, 1, 1});
}

TEST_CASE_METHOD(SetFleet,
                 "a scale set that gets no pods lowers its capacity, while one pod keeps trying") {
  add_set(R"("maxRunners":5)");
  serve({"--fallback-after=3s"});
  const FakeScaleSets::Set& set = await_session();
  run(1);
  kubelet.set_fate(FakeKubelet::Fate::stays_pending);
  actions.queue({.id = 2});
  actions.queue({.id = 3});
  await([&] { return kubelet.pods().size() == 3 && set.capacity == "1"; });
  await_event("FallingBack");

  actions.cancel(2);
  actions.cancel(3);
  await([&] { return kubelet.pods().size() == 2; });
  CHECK(set.capacity == "1");
  CHECK_THAT(status(), has("asks GitHub for no more jobs"));
  kubelet.set_fate(FakeKubelet::Fate::runs);
  await([&] { return set.capacity == "5" && kubelet.pods().size() == 1; });
}

}  // namespace
}  // namespace autoscaler::test
