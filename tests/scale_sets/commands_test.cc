// What people are shown of scale sets.
#include "tests/scale_sets/set_fleet.h"

namespace autoscaler::test {
namespace {

TEST_CASE_METHOD(SetFleet, "explain names the set for a job, and what the job waits for") {
  add_set(R"("maxRunners":1,"runnerScaleSetLabels":["linux"])");
  serve();
  run(1);
  actions.queue({.id = 2});

  const Ran taken = Scenario::run({"explain", "--repo=acme/app", "--labels=CI,linux"}, options());
  CHECK(taken.exit_code == 0);
  CHECK_THAT(taken.output, has("assigned it 2 jobs, of which 1 run") && has("maxRunners of 1"));
  const Ran refused =
      Scenario::run({"explain", "--repo=acme/app", "--labels=self-hosted,ci"}, options());
  CHECK(refused.exit_code == 1);
  CHECK_THAT(refused.output, has("it lacks") && has("self-hosted"));

  const Ran saved = Scenario::run({"explain", "--repo=acme/site", "--labels=linux", "-f",
                                   source_path("deploy/examples/scale-set.yaml")},
                                  options());
  CHECK_THAT(saved.output, has("it is a scale set with every label"));
  CHECK(sets.sessions_opened == 1);
}

TEST_CASE_METHOD(SetFleet, "doctor signs in for each set, and names what has no effect") {
  add_set(R"("listenerTemplate":{"spec":{"containers":[{"name":"listener"}]}})");
  serve();
  await_session();
  const Ran well = Scenario::run({"doctor"}, options());
  CHECK_THAT(well.output, has("listenerTemplate has no effect") && has("Errors: 0. Warnings: 0."));

  add_set(R"("runnerGroup":"Nobody")", "lost");
  add_set(R"("runnerScaleSetName":"CI")", "twin");
  const Ran ill = Scenario::run({"doctor"}, options());
  CHECK(ill.exit_code == 1);
  CHECK_THAT(ill.output, has("GitHub has no runner group") && has("only one can listen"));
}

TEST_CASE_METHOD(SetFleet, "a dry run shows what a set wants, with no session and no write") {
  sets.open_session(sets.add({.scope = "orgs/acme", .name = "ci", .labels = {"ci"}}));
  actions.queue({.id = 1});
  add_set(R"("minRunners":2)");
  add_set("", "unregistered");
  const auto state = [&] {
    return field("autoscalingrunnersets,events", ".items[*].metadata.resourceVersion");
  };
  const std::string before = state();
  start(options({"--dry-run"}));

  await([&] {
    return count_of("1 for its jobs and 2 to wait idle",
                    service().get(service().metrics_url() + "/status").body) > 0;
  });
  CHECK_THAT(metrics(), !has("gha_"));
  CHECK(service().stop() == 0);
  CHECK(state() == before);
  CHECK(sets.sessions_opened == 1);
  CHECK(sets.sets.size() == 1);
}

TEST_CASE_METHOD(SetFleet, "a set has ARC's metrics, and writes nothing while it is idle") {
  add_set(R"("maxRunners":5)");
  serve();
  run(1);
  const std::string labels =
      fmt::format(R"({{enterprise="",name="ci",namespace="{}",organization="acme",repository=""}})",
                  ns.name().str());
  await([&] { return count_of("gha_running_jobs" + labels + " 1", metrics()) == 1; });
  CHECK_THAT(metrics(), has("gha_max_runners" + labels + " 5") &&
                            has("gha_controller_running_listeners" + labels + " 1") &&
                            has("gha_job_startup_duration_seconds_bucket") &&
                            has("runner_autoscaler_poll_age_seconds{"));
  const std::string alerts = file_content(source_path("deploy/monitoring/scale-set-alerts.yaml"));
  const auto alerted = matches_of("(runner_autoscaler_[a-z_]+)", alerts);
  CHECK(alerted.size() == 2);
  CHECK(std::ranges::includes(matches_of("\n([a-z_]+)", metrics()), alerted));
  actions.finish(1);
  CHECK(remains().empty());
  CHECK_THAT(metrics(), has(R"(job_result="succeeded")"));
  CHECK(await_field(the_set, ".status.currentRunners", "0") == "0");
  CHECK(await_field("ephemeralrunnersets",
                    ".items[*].spec.replicas} {.items[*].status.currentReplicas", "0 0") == "0 0");

  const std::int64_t writes = service().metric("runner_writes_total");
  sets.poll_length = 0s;
  sets.expire_token(await_session());
  await([this, wanted = sets.polls + 4] { return sets.polls >= wanted; });
  CHECK(service().metric("runner_writes_total") == writes);
}

}  // namespace
}  // namespace autoscaler::test
