#include "tests/scale_sets/set_fleet.h"

namespace autoscaler::test {
namespace {

const std::string experience = R"(.metadata.annotations.runner-autoscaler\.dev/experience)";
const Names tuning{"runner-autoscaler.dev/start-at-once=90%", "runner-autoscaler.dev/max-spare=2"};

void annotate(const Fleet& fleet, const std::string& pool, Names annotations) {
  annotations.insert(annotations.begin(), {"annotate", "--overwrite", pool});
  fleet.ns.kubectl(annotations);
}

// Six jobs come at once, and end.
void run_a_build(Fleet& fleet) {
  for (const JobPayload& job : Scenario::jobs(6)) {
    fleet.actions.queue(job, 3s);
  }
  fleet.await([&] { return fleet.actions.finished.size() == 6; });
}

TEST_CASE_METHOD(Fleet,
                 "a webhook pool keeps spares once jobs come, within its bounds and over a restart",
                 "[e2e]") {
  add_deployment("ci", 0);
  ns.add_hra({});
  annotate(*this, "hra/ci", tuning);
  launch();
  CHECK_THAT(run({"explain", "--pool=ci"}, settings()).output,
             has("Spares:") && has("0, for 90% of jobs") && has("1m0s, which is assumed"));
  run_a_build(*this);
  await([&] { return status().find("2 spare + 0 reserved") != std::string::npos; });
  const Names spares = await_runners(2);
  CHECK_THAT(status(), has(R"("spares":{"count":2,"percentAsked":90.0,"percentReached":)") &&
                           !has("assumed"));
  CHECK_THAT(service().get(service().metrics_url() + "/status").body,
             has("It keeps 2 spare runners"));
  CHECK(service().metric(R"(writes_total{kind="experience"})") == 1);

  CHECK(service().stop() == 0);
  CHECK_THAT(field("hra/ci", experience), has(R"("v":1)"));
  launch();
  await_lists(2);
  CHECK(await_runners(2) == spares);
  ns.patch_hra_spec("ci", R"("maxReplicas":1)");
  await_runners(1);
  annotate(*this, "hra/ci", {"runner-autoscaler.dev/start-at-once=most"});
  await_event("start-at-once is ignored");
  await_runners(0);
}

TEST_CASE_METHOD(SetFleet, "a scale set keeps spares once jobs come, and its next job takes one") {
  add_set();
  annotate(*this, the_set, tuning);
  serve();
  await_session();
  run_a_build(*this);
  await([&] { return status().find("0 for its jobs and 2 to wait idle") != std::string::npos; });
  const Names spares = await_runners(2);
  CHECK(std::ranges::count(spares, run(7)) == 1);
  await_runners(3);
  CHECK_THAT(field(the_set, experience), has(R"("v":1)"));
  CHECK_THAT(Scenario::run({"explain", "--pool=ci"}, options()).output,
             has("Spares:") && has("2, for 90%"));
  annotate(*this, the_set, {"runner-autoscaler.dev/max-spare=some"});
  await_event("max-spare is ignored");
}

}  // namespace
}  // namespace autoscaler::test
