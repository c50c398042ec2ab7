#include "tests/scaling/hra/engine_fixture.h"

namespace autoscaler::test {
namespace {

using Ids = std::vector<std::int64_t>;

struct RecoveryFixture : EngineFixture {
  Engine& start_recovering() {
    settings.hooks = {must(github::Hook::parse("orgs/acme/hooks/7"))};
    return start(ns.transport(), &client);
  }

  void miss(const JobPayload& event, Duration age = {}) {
    github.log_attempt(event, 0, age);
    github.jobs[event.id] = event;
  }

  void fail_calls_to(const std::string& path, int status) {
    github.fault = [=](const http::Request& request) {
      return request.url.find(path) != std::string::npos
                 ? std::optional(FakeGitHub::error(status, "no"))
                 : std::nullopt;
    };
  }

  github::Client& client = connect_github();
};

TEST_CASE_METHOD(RecoveryFixture,
                 "missed deliveries of the last day are replayed once, queued and newest first") {
  ns.add_pool({});
  github.max_page_size = 2;
  for (int id = 100; id < 110; ++id) {
    miss({.id = id}, 25h);
  }
  miss({.id = 1}, 23h);
  const std::string redelivered = github.log_attempt({.id = 2}, 503, 3h);
  github.log_attempt({.id = 2}, 200, 2h, redelivered);
  miss({.action = "completed", .id = 3}, 90min);
  miss({.id = 4}, 1h);
  miss({.id = 5, .labels = {"ubuntu-latest"}}, 1min);
  miss({.action = "waiting", .id = 6});
  github.log_attempt({.id = 7}, 200);

  auto& engine = start_recovering();
  CHECK(ns.await_replicas(2) == 2);
  // Once for what was missed, and once for jobs that had no pool, which 7 and 2 might be.
  CHECK(github.calls.log_pages == 2 * 5);
  pass(engine, 3min);
  CHECK(github.calls.replayed == Ids{5, 4, 1, 3, 7, 2});
  // Each is as old as its delivery, and so is checked once more as long silent.
  CHECK(github.calls.jobs == 4 + 2);
  CHECK(engine.hras->cache().find_held(github::JobId(1))->record->queued_at <
        loop.timestamp() - 23h);
  CHECK(engine.hras->cache().jobs().copies(github::JobId(3)).empty());

  miss({.id = 8});
  pass(engine, 1min);
  CHECK(ns.target().replicas == 3);
}

TEST_CASE_METHOD(RecoveryFixture,
                 "a job with no pool counts as unmatched only if GitHub says that it still waits") {
  auto& engine = start(ns.transport(), &client);
  for (const std::int64_t id : {1, 2}) {
    github::JobEvent event{.action = JobAction::queued, .job = make_job()};
    event.job.id = github::JobId(id);
    event.job.labels = {github::Label("self-hosted")};
    CHECK(loop.run(engine.job_sink()->dispatch({}, event)).outcome == Outcome::unmatched);
    github.jobs[id] = {
        .action = id == 1 ? "in_progress" : "queued", .id = id, .labels = {"self-hosted"}};
  }
  pass(engine, 7min);
  CHECK(github.calls.jobs == 0);
  pass(engine, 3min);
  CHECK(github.calls.jobs == 2);
  REQUIRE(engine.unmatched_jobs().size() == 1);
  CHECK(engine.unmatched_jobs().front().job.id == github::JobId(2));
}

TEST_CASE_METHOD(RecoveryFixture, "a record that appears late, far down the log, is still found") {
  ns.add_pool({});
  auto& engine = start_recovering();
  github.max_page_size = 1;
  miss({}, 8min);
  github.log_attempt({.id = 2}, 200, 7min);
  pass(engine, 7min);
  CHECK(ns.target().replicas == 1);
}

TEST_CASE_METHOD(RecoveryFixture,
                 "recovery's lag shows that GitHub fails, and it catches up afterwards") {
  ns.add_pool({});
  miss({});
  fail_calls_to(GENERATE("/deliveries?", "/deliveries/", "/actions/jobs/"), GENERATE(500, 403));
  auto& engine = start_recovering();
  pass(engine, 5min);
  CHECK(engine.hras->recovery_lag() >= 5min);
  CHECK(ns.target().replicas == 0);
  github.fault = nullptr;
  pass(engine, 6min);
  CHECK(ns.target().replicas == 1);
  CHECK(engine.hras->recovery_lag() <= 1min + 5s);
}

TEST_CASE_METHOD(RecoveryFixture,
                 "a silent job is released, renewed or marked running, as GitHub says") {
  ns.add_pool({.max = 3});
  auto& engine = start_recovering();
  for (int id = 1; id <= 5; ++id) {
    send(engine, JobAction::queued, id);
    github.jobs[id] = {.id = id};
  }
  github.jobs[1].action = github.jobs[5].action = "completed";
  github.jobs[2] = {.action = "in_progress", .id = 2, .runner = "runner-2"};
  ns.add_pod("runner-2", "ci");
  pass(engine, 7min);
  CHECK(github.calls.jobs == 0);
  pass(engine, 25min);
  CHECK(ns.reservations() == std::vector<std::string>{"acme/app#2", "acme/app#3", "acme/app#4"});
  CHECK(*ns.hra().reservations.at(0).expiration_time > loop.timestamp() + 5h);

  github.jobs[2].action = "completed";
  pass(engine, 12min);
  CHECK(ns.target().replicas == 2);
}

TEST_CASE_METHOD(RecoveryFixture, "a failed call about a job releases nothing") {
  ns.add_pool({});
  auto& engine = start_recovering();
  start_on(engine, 1);
  github.jobs[1] = {.action = "completed"};
  fail_calls_to("/actions/jobs/", GENERATE(401, 403, 404, 429, 500, 200));
  const auto version = ns.hra().version;
  pass(engine, 15min);
  CHECK(ns.hra().version == version);
}

TEST_CASE_METHOD(RecoveryFixture,
                 "a job that waits a whole duration in vain goes to the next candidate") {
  ns.add_pool({});
  ns.add_pool({.name = "large", .labels = {"ci", "big"}});
  auto& engine = start_recovering();
  send(engine, JobAction::queued, 1);
  github.jobs[1] = {};
  pass(engine, 9min + 55s);
  CHECK(ns.target().replicas == 1);
  pass(engine, 1min + 10s);
  CHECK(ns.target().replicas == 0);
  pass(engine, 30min);
  CHECK(ns.reservations("large").size() == 1);
  CHECK(ns.reservations().empty());
}

TEST_CASE_METHOD(RecoveryFixture, "a guess is corrected once GitHub answers") {
  ns.add_pool({.name = "a", .group = "a"});
  ns.add_pool({.name = "b", .group = "b"});
  github.jobs[1] = {};
  settings.recovery_interval = 0s;
  auto& engine = start_recovering();
  fail_calls_to("runner-groups", 500);
  CHECK(send(engine, JobAction::queued, 1) == Outcome::reserved);
  pass(engine, 1min);
  CHECK(ns.target("a").replicas == 1);

  const std::string visible = GENERATE("a", "b", "neither");
  github.organizations["acme"].groups.push_back({visible});
  github.fault = nullptr;
  pass(engine, 35s);
  CHECK(ns.target("a").replicas == (visible == "a" ? 1 : 0));
  CHECK(ns.target("b").replicas == (visible == "b" ? 1 : 0));
  const auto held = engine.hras->cache().find_held(github::JobId(1));
  CHECK_FALSE((held && held->record->guessed));
}

TEST_CASE_METHOD(RecoveryFixture, "a guess left by a replica that died is corrected by another") {
  ns.add_pool({.name = "a", .group = "a"});
  ns.add_pool({.name = "b", .group = "b"});
  github.organizations["acme"].groups = {{"a"}, {.name = "b", .allows_public = true}};
  github.jobs[1] = {.is_private = false};
  ns.patch(
      hra::hra_resource, "a",
      R"({"metadata":{"annotations":{"runner-autoscaler.dev/ledger":"{\"v\":1,\"jobs\":[[1,9000000000,0,0,1]]}"}},
      "spec":{"capacityReservations":[{"name":"acme/app#1","replicas":1,"expirationTime":"9999-01-01T00:00:00Z"}]}})");
  auto& engine = start_recovering();
  pass(engine, 5s);
  CHECK(ns.target("a").replicas == 0);
  CHECK(ns.target("b").replicas == 1);
}

TEST_CASE_METHOD(RecoveryFixture,
                 "a job that expired during an outage is reserved again if it still waits") {
  ns.add_pool({});
  auto& engine = start_recovering();
  for (int id = 1; id <= 2; ++id) {
    send(engine, JobAction::queued, id);
    github.jobs[id] = {.action = id == 1 ? "queued" : "completed", .id = id};
  }
  fail_calls_to("/repos/", 500);
  pass(engine, 12min);
  CHECK(ns.reservations().empty());
  github.fault = nullptr;
  pass(engine, 2min);
  CHECK(ns.reservations() == std::vector<std::string>{"acme/app#1"});
}

TEST_CASE_METHOD(RecoveryFixture, "a long log starves neither renewals nor new replays") {
  ns.add_pool({});
  github.rate_limit = 400;
  github.max_page_size = 1;
  for (int id = 100; id < 400; ++id) {
    github.log_attempt({.id = id}, 200, 1h);
  }
  auto& engine = start_recovering();
  send(engine, JobAction::queued, 1);
  github.jobs[1] = {};
  pass(engine, 30min);
  miss({.id = 2});
  pass(engine, 1min);
  CHECK(ns.target().replicas == 2);
  CHECK(github.calls.all - github.calls.not_modified <= 100 + 2);  // Routing made two.
}

TEST_CASE_METHOD(RecoveryFixture, "deliveries that cannot be replayed hold up no other") {
  ns.add_pool({});
  miss({}, 5min);
  for (int id = 100; id < 112; ++id) {
    miss({.id = id, .repository = "acme/broken"});
  }
  fail_calls_to("/repos/acme/broken", GENERATE(403, 500));
  pass(start_recovering(), 2min + 5s);
  CHECK(ns.target().replicas == 1);
}

TEST_CASE_METHOD(RecoveryFixture, "guesses that cannot be corrected cost few calls") {
  ns.add_pool({});
  auto& engine = start_recovering();
  fail_calls_to("runner-groups", 403);
  for (int id = 1; id <= 20; ++id) {
    github::JobEvent event{.action = JobAction::queued, .job = make_job()};
    event.job.id = github::JobId(id);
    event.job.repository.name = github::RepositoryName(std::to_string(id));
    loop.run(engine.job_sink()->dispatch({}, event));
  }
  const int before = github.calls.all;
  pass(engine, 5min);
  CHECK(github.calls.all - before < 40);
}

TEST_CASE_METHOD(RecoveryFixture, "a job is not moved on while its repository cannot be read") {
  ns.add_pool({});
  ns.add_pool({.name = "large", .labels = {"ci", "big"}});
  auto& engine = start_recovering();
  send(engine, JobAction::queued, 1);
  github.jobs[1] = {};
  github.fault = [](const http::Request& request) {
    return request.url.ends_with("/acme/app") ? std::optional(FakeGitHub::error(502, "no"))
                                              : std::nullopt;
  };
  pass(engine, 13min);
  CHECK(ns.target().replicas == 1);
  github.fault = nullptr;
  pass(engine, 1min + 2s);
  CHECK(ns.target("large").replicas == 1);
}

TEST_CASE_METHOD(RecoveryFixture,
                 "a job that is pending for longer than its duration keeps its runner") {
  ns.add_pool({.duration = "5m"});
  miss({.id = 1});
  github.jobs[1].action = "pending";
  auto& engine = start_recovering();
  CHECK(ns.await_replicas(1) == 1);
  pass(engine, 12min);
  github.jobs[1].action = "queued";
  CHECK(ns.reservations() == std::vector<std::string>{"acme/app#1"});
  CHECK(ns.target().replicas == 1);
}

}  // namespace
}  // namespace autoscaler::test
