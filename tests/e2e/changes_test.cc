// Pools that are renamed, cordoned, or not there yet.

#include "tests/e2e/scenario.h"

namespace autoscaler::test {
namespace {

struct Changes : Scenario {
  Names await_reservations(const std::string& pool, std::size_t count) {
    loop.eventually([&] { return ns.reservations(pool).size() == count; });
    return ns.reservations(pool);
  }

  // As GitHub would, this also has the job's state to give.
  void tell(const JobPayload& job) {
    github.jobs[job.id] = job;
    github.log_attempt(job, 200);
    deliver(job);
  }

  const Names ours{"self-hosted", "ci"};
};

TEST_CASE_METHOD(Changes, "a renamed pool's waiting jobs move, by the old pool's labels", "[e2e]") {
  ns.add_pool({.max = 1});
  start();
  play("Q1 P1 Q2 Q3 Q4");
  ns.add_pool({.name = "a-windows", .labels = {"ci", "windows"}});
  ns.add_pool({.name = "new", .max = 2});
  if (GENERATE(true, false)) {
    ns.remove(summerwind::deployment_resource, "ci");
  }
  ns.remove(hra::hra_resource, "ci");
  const Names moved = await_reservations("new", 3);
  CHECK(moved == Names{"acme/app#2", "acme/app#3", "acme/app#4"});
  CHECK(ns.await_replicas(2, "new") == 2);
  CHECK_THAT(service().await_log(R"("msg":"unplaced")"), has("acme/app#2") && has("/ci"));
  CHECK(play("D1 D2", "new") == Counts{3, 2});
}

TEST_CASE_METHOD(Changes, "they go by their own labels where GitHub can be asked") {
  ns.add_pool({.labels = {"ci", "gpu"}, .max = 0});
  start(with_github({default_group}));
  tell({.id = 1, .labels = {"ci"}});
  tell({.id = 2, .labels = {"gpu"}});
  tell({.id = 3, .labels = {"ci"}});
  github.jobs.at(3).action = "completed";
  ns.add_pool({.name = "plain", .labels = {"ci"}});

  SECTION("when its HRA goes") {
    ns.remove(hra::hra_resource, "ci");
  }
  SECTION("when it turns to another scope") {
    ns.patch(summerwind::deployment_resource, "ci",
             R"({"spec":{"template":{"spec":{"organization":"globex"}}}})");
    CHECK(await_reservations("ci", 2) == Names{"acme/app#2", "acme/app#3"});
  }
  CHECK(await_reservations("plain", 1) == Names{"acme/app#1"});
  CHECK(loop.eventually([&] { return service().metric("unplaced_jobs") == 1; }));
  ns.add_pool({.name = "gpu", .labels = {"gpu"}});
  CHECK(await_reservations("gpu", 1) == Names{"acme/app#2"});
}

TEST_CASE_METHOD(Changes, "a job is placed once a pool can take it, unless it has begun", "[e2e]") {
  const bool is_cordoned = GENERATE(true, false);
  if (is_cordoned) {
    ns.add_pool({.annotations = R"("runner-autoscaler.dev/cordon":"true")"});
  }
  start();
  deliver({.action = "completed", .id = 1, .labels = ours});
  for (const std::int64_t id : {1, 2, 3, 4}) {
    deliver({.id = id, .labels = ours});
  }
  deliver({.id = 5, .labels = {"ubuntu-latest"}});
  deliver({.action = "in_progress", .id = 2, .labels = ours, .runner = "elsewhere"});
  deliver({.action = "completed", .id = 3, .labels = ours});
  CHECK(service().metric("unplaced_jobs") == 1);

  if (is_cordoned) {
    ns.kubectl({"annotate", "hra", "ci", "runner-autoscaler.dev/cordon-"});
  } else {
    ns.add_pool({});
  }
  CHECK(await_reservations("ci", 1) == Names{"acme/app#4"});
  CHECK(ns.await_replicas(1) == 1);
  CHECK(service().metric("unplaced_jobs") == 0);
}

TEST_CASE_METHOD(Changes, "a restart finds the jobs that had no pool in the delivery log") {
  auto options = with_github({default_group});
  options.flags.emplace_back("--github-hook=orgs/acme/hooks/7");
  start(options);
  for (const std::int64_t id : {1, 2, 3}) {
    tell({.id = id, .labels = ours});
  }
  tell({.id = 4, .labels = {"ubuntu-latest"}});
  CHECK(service().stop() == 0);
  github.jobs.at(2).action = "completed";

  start(options);
  CHECK(loop.eventually([&] { return service().metric("unplaced_jobs") == 2; }));
  // Another replica hears of this one.
  github.jobs.at(3).action = "in_progress";
  ns.add_pool({});
  CHECK(loop.eventually([&] { return service().metric("unplaced_jobs") == 0; }));
  CHECK(ns.reservations() == Names{"acme/app#1"});
}

TEST_CASE_METHOD(Changes,
                 "a cordoned pool keeps a replica for each job that it holds, and no more") {
  ns.add_pool({.min = 3, .delay = 600});
  start();
  play("Q1 Q2");
  CHECK(ns.await_replicas(5) == 5);
  ns.kubectl({"annotate", "hra", "ci", "runner-autoscaler.dev/cordon=True"});
  CHECK(ns.await_replicas(2) == 2);
  CHECK(play("Q3 D1 D2") == Counts{2, 1, 0});
  CHECK(ns.await_replicas(0) == 0);
  ns.kubectl({"annotate", "hra", "ci", "runner-autoscaler.dev/cordon-"});
  CHECK(ns.await_replicas(4) == 4);
}

TEST_CASE_METHOD(Changes, "a pool that affinity pins to arm64 takes those jobs, and no x64 ones") {
  ns.add_pool({});
  ns.patch(
      summerwind::deployment_resource, "ci",
      R"({"spec":{"template":{"spec":{"affinity":{"nodeAffinity":{"requiredDuringSchedulingIgnoredDuringExecution":
           {"nodeSelectorTerms":[{"matchExpressions":[{"key":"kubernetes.io/arch","operator":"In","values":["arm64"]}]}]}}}}}}})");
  start();
  CHECK(deliver({.id = 1, .labels = {"linux", "ARM64"}}) == "scaled ci by 1");
  CHECK_THAT(deliver({.id = 2, .labels = {"x64"}}), has("it lacks the labels [x64]"));
  CHECK_THAT(run({"doctor"}).output, has("takes no x64 job, since its pods go to arm64 nodes"));
}

}  // namespace
}  // namespace autoscaler::test
