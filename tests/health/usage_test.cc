#include "tests/runners/fleet.h"

namespace autoscaler::test {
namespace {

// Debian's Prometheus, which scrapes the service five times a second.
struct Prometheus {
  explicit Prometheus(Scenario& scenario)
      : process({deploy_tool("prometheus"), "--web.listen-address=127.0.0.1:0",
                 "--storage.tsdb.path=" + scenario.files / "data",
                 "--config.file=" +
                     scenario.files.write(
                         "prometheus.yaml",
                         fmt::format(
                             "{{global: {{scrape_interval: 200ms}}, scrape_configs: [{{job_name: "
                             "ours, honor_labels: true, static_configs: [{{targets: ['{}']}}]}}]}}",
                             scenario.service().metrics_url().substr(std::size("http://") - 1)))}) {
    scenario.await([&] { return process.output().find("Server is ready") != std::string::npos; });
    url = "http://" +
          *matches_of(R"(Listening on" address=(127\.0\.0\.1:[0-9]+))", process.output()).begin();
  }

  Child process;
  std::string url;
};

// It was created at `t0`.
JobPayload event(const std::string& action, std::int64_t id, const std::string& repository,
                 std::chrono::seconds wait, std::chrono::seconds run) {
  const Timestamp t0 = *parse_timestamp("2026-01-01T00:00:00Z");
  return {.action = action,
          .id = id,
          .repository = repository,
          .runner = action == "queued" ? "" : Scenario::runner_of(id),
          .padding = 0,
          .created = t0,
          .started = t0 + wait,
          .completed = t0 + wait + run};
}

TEST_CASE_METHOD(Scenario, "a job is timed once by GitHub's own times, whichever events come") {
  ns.add_pool({});
  start({.flags = {"--metrics-by-repository"}});
  // Whole and repeated; first heard of at its start; its start missed; its pod gone before its end.
  const std::vector<std::pair<std::chrono::seconds, Names>> jobs{
      {33s, {"queued", "in_progress", "in_progress", "completed", "completed"}},
      {2s, {"in_progress", "completed"}},
      {1s, {"queued", "completed"}},
      {1s, {"queued", "in_progress", "gone", "completed"}}};
  for (std::int64_t id = 0; const auto& [wait, actions] : jobs) {
    ns.add_pod(runner_of(++id), "ci");
    for (const std::string& action : actions) {
      if (action == "gone") {
        ns.remove(k8s::pod_resource, runner_of(id));
        await([&] { return ns.reservations("ci").empty(); });
      } else {
        deliver(event(action, id, id == 1 ? "acme/Site" : "acme/app", wait, 60s));
      }
    }
  }
  deliver({.id = 9});
  deliver({.action = "completed",
           .id = 9,
           .conclusion = "cancelled",
           .started = loop.timestamp(),
           .completed = loop.timestamp() + 9s});
  const std::string pool =
      "{namespace=\"" + ns.name().str() + R"(",pool="ci",kind="HorizontalRunnerAutoscaler")";
  CHECK(service().metric("job_queue_duration_seconds_count" + pool + '}') == 4);
  CHECK(service().metric("job_queue_duration_seconds_sum" + pool + '}') == 37);
  CHECK(service().metric("job_seconds_total" + pool + R"(,repository="acme/site"})") == 60);
  CHECK(service().metric("job_seconds_total" + pool + R"(,repository="acme/app"})") == 180);
}

TEST_CASE_METHOD(Scenario, "past 500 repositories, the rest count as other") {
  ns.add_pool({.max = 1000});
  start({.flags = {"--metrics-by-repository"}});
  for (const std::string action : {"queued", "completed"}) {
    std::vector<JobPayload> events;
    for (int id = 1; id <= 503; ++id) {
      events.push_back(event(action, id, fmt::format("acme/r{}", id), 1s, 10s));
    }
    deliver_together(events);
  }
  CHECK(count_of(",repository=\"", metrics()) == 501);
  CHECK_THAT(metrics(), has("repository=\"other\"} 30\n"));
}

TEST_CASE_METHOD(Fleet,
                 "report reads each pool's and each repository's use from a real Prometheus") {
  add_deployment("ci", 0);
  ns.add_hra({.min = 1});
  launch({"--metrics-by-repository"});
  const Prometheus prometheus(*this);
  const Timestamp t0 = loop.timestamp();
  run_job({.id = 1, .created = t0, .started = t0 + 20s, .completed = t0 + 20s + 12min});
  const std::string lost =
      run_job({.id = 2, .created = t0, .started = t0 + 20s, .completed = t0 + 20s});
  actions.finish(1);
  ns.remove(k8s::pod_resource, lost);
  const Names report{"report", "--prometheus-url=" + prometheus.url, "--since=1d"};
  await([&] {
    const std::string text = run_json(report).output;
    return text.find(R"("interruptedJobs":1)") != std::string::npos &&
           text.find(R"({"repository":"acme/app","minutes":12.0})") != std::string::npos &&
           text.find(R"("idleMinutes":0.0)") == std::string::npos;
  });
  CHECK_THAT(run_json(report).output,
             has(R"("jobs":2,"medianWaitSeconds":22.5,"p95WaitSeconds":29.2,"busyMinutes":0.)"));
  CHECK_THAT(run(report).output, has("MEDIAN WAIT") && has("acme/app    12.0"));
  CHECK(run({"report", "--prometheus-url=" + prometheus.url, "--since=7"}).exit_code == 2);
  CHECK_THAT(run({"report", "--prometheus-url=" + service().metrics_url()}).output,
             has("not as Prometheus' query API does"));
}

TEST_CASE_METHOD(Scenario,
                 "report leaves out what was counted before its period and Prometheus' data") {
  ns.add_pool({});
  start({.flags = {"--metrics-by-repository"}});
  const Timestamp started = loop.timestamp();
  const auto run_job = [&](std::int64_t id, const std::string& repository) {
    deliver(event("queued", id, repository, 1s, 12min));
    deliver(event("completed", id, repository, 1s, 12min));
  };
  run_job(1, "acme/old");
  await([&] { return loop.timestamp() > started + 1s; });
  const Prometheus prometheus(*this);
  const auto await_minutes = [&](Timestamp from, const std::string& text) {
    await([&] {
      const auto since = std::max(loop.timestamp() - from, 1s);
      return run_json({"report", "--prometheus-url=" + prometheus.url,
                       fmt::format("--since={}s", since.count())})
                 .output.find(text) != std::string::npos;
    });
  };
  await_minutes(started - 1min, R"({"repository":"acme/old","minutes":12.0})");
  run_job(2, "acme/new");
  await_minutes(
      started + 1s,
      R"([{"repository":"acme/new","minutes":12.0},{"repository":"acme/old","minutes":0.0}])");
}

TEST_CASE_METHOD(Scenario, "a name stays text in the report's CSV") {
  auto options = with_github({});
  github.fault = [](const http::Request&) {
    return http::Response{
        .body =
            R"({"data":{"result":[{"metric":{"namespace":"-n","pool":"p","kind":"K","repository":"=HYPERLINK(\"a\",b)\n"},"value":[1,"120"]}]}})"};
  };
  CHECK(run({"report", "-o", "csv", "--ca-file=" + files / "github.crt",
             "--prometheus-url=" + options.environment.at("GITHUB_ENTERPRISE_URL")})
            .output ==
        "type,name,kind,jobs,medianWaitSeconds,p95WaitSeconds,busyMinutes,idleMinutes,"
        "interruptedJobs,jobMinutes\r\n"
        "pool,\"'-n/p\",\"K\",120,120.0,120.0,2.0,2.0,120,\r\n"
        "repository,\"'=HYPERLINK(\"\"a\"\",b)\\x0a\",,,,,,,,2.0\r\n");
}

}  // namespace
}  // namespace autoscaler::test
