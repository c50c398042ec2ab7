#include "scaling/health/diagnosis.h"

#include "scaling/health/verdict.h"
#include "scaling/hra/rules/unplaced.h"
#include "scaling/rules/spelling.h"
#include "tests/support/catch.h"

namespace autoscaler::test {
namespace {

using namespace scaling;

const Timestamp t0 = *parse_timestamp("2026-01-01T00:00:00Z");

struct OnePool {
  std::string causes(std::chrono::seconds later) {
    pool.longest_wait = later;
    const Signs signs{pool.runners ? &census : nullptr, "", "", patience_for(1min), lacking_for};
    std::vector<std::string> names;
    for (const Trouble& each : diagnose(pool, signs, t0 + later)) {
      names.emplace_back(name_of(each.cause));
    }
    return join(names, " ");
  }

  PoolReport pool{.replicas = 1, .jobs = {.waiting = 1}, .runners = RunnerCounts()};
  PoolCensus census;
  std::optional<std::chrono::seconds> lacking_for;
};

TEST_CASE_METHOD(OnePool, "a pod is a trouble after 20 s, unless it is only slow") {
  const auto [words, cause, patience] =
      GENERATE(table<std::string, std::string, std::chrono::seconds>(
          {{"Unschedulable: no nodes", "Unschedulable", 20s},
           {"ErrImagePull: not found", "ImagePull", 20s},
           {"CreateContainerConfigError: secret Image not found", "NotStarting", 20s},
           {"the init container a ended with exit code 1", "InitContainer", 20s},
           {"ContainerCreating", "NotStarting", 300s}}));
  pool.runners = {.starting = 1};
  census.add(cause_of_holdup(words), {.words = words, .since = t0});
  CHECK(causes(patience - 1s).empty());
  CHECK(causes(patience) == cause);
}

TEST_CASE_METHOD(OnePool, "a refusal counts once, and only while the pool wants a pod") {
  census.setbacks = {{cause_of_refusal("pods is forbidden: exceeded quota: a"), "exceeded quota"}};
  pool.faults = {"it has exceeded quota", "its group is wrong"};
  CHECK(causes(0s) == "Configuration Quota");
  pool = {.replicas = 0, .runners = RunnerCounts()};
  CHECK(causes(0s).empty());
}

TEST_CASE_METHOD(OnePool, "a job that waits for no known reason is a trouble too") {
  CHECK(causes(59s).empty());
  CHECK(causes(60s) == "NoPods");
  pool.runners = {.idle = 1};
  CHECK(causes(60s).empty());
  CHECK(causes(300s) == "NotTaken");
  pool.runners = {.busy = 1};  // As its ledger shows, though its pod does not.
  CHECK(causes(60s) == "NoPods");
  pool.jobs.backlog = 1;
  CHECK(causes(300s).empty());
}

TEST_CASE_METHOD(OnePool,
                 "a long wait is a trouble though the pods cannot be read, or keep starting") {
  pool.runners = GENERATE(std::optional<RunnerCounts>(), RunnerCounts{.starting = 1});
  lacking_for = 300s;
  CHECK(causes(299s).empty());
  CHECK(causes(300s) == "NotTaken");
}

TEST_CASE_METHOD(OnePool, "the last job of a backlog is no trouble as it gets its place") {
  pool.runners =
      GENERATE(RunnerCounts{.busy = 1}, RunnerCounts{.idle = 1}, RunnerCounts{.starting = 1});
  lacking_for = 59s;
  CHECK(causes(20min).empty());
}

TEST_CASE_METHOD(OnePool, "a pool that hears of no jobs is in trouble when it gets no pod") {
  pool = {.stored_replicas = 10, .runners = RunnerCounts()};
  lacking_for = 60s;
  CHECK(causes(0s) == "NoPods");
  pool.takes_deliveries = true;
  CHECK(causes(0s).empty());
}

TEST_CASE_METHOD(OnePool, "a slow pod does not hide a younger one that is broken") {
  pool.runners = {.starting = 2};
  census.add(Cause::not_starting, {.words = "ContainerCreating", .since = t0});
  census.add(Cause::not_starting, {.words = "CreateContainerConfigError", .since = t0 + 10s});
  CHECK(causes(30s) == "NotStarting");
}

TEST_CASE("a verdict is read back whole, and a damaged one is empty") {
  const Verdict verdict{{{Cause::quota, "a", "b"}}, 3, {{"acme/app#1", t0}}};
  const json::Document patch = verdict_patch(k8s::Uid("u"), verdict).parsed();
  const Verdict read =
      decode_verdict(patch.root()["metadata"]["annotations"][health_annotation].text());
  CHECK(read.is_like(verdict));
  CHECK(read.troubles.at(0).fix == "b");
  CHECK(decode_verdict("{").empty());
  CHECK(
      decode_verdict(R"({"troubles":[{"cause":"Later","message":"m"}]})").troubles.at(0).message ==
      "m");
}

TEST_CASE("a label is guessed only from one that is near") {
  const std::vector<PoolReport> pools{{.labels = {github::Label("gpu"), github::Label("Linux")}}};
  CHECK(suggest_label({github::Label("GPU"), github::Label("linxu")}, pools) ==
        R"(did you mean "Linux" for "linxu"?)");
  CHECK(suggest_label({github::Label("self-hosted"), github::Label("gup")}, pools) ==
        R"(did you mean "gpu" for "gup"?)");
  CHECK(suggest_label({github::Label("arm")}, pools).empty());
  CHECK(suggest_label({github::Label("linux")}, pools).empty());
}

TEST_CASE("only self-hosted jobs that are old enough count as unmatched") {
  scaling::hra::UnplacedJobs jobs;
  const scaling::hra::PoolIndex none;
  jobs.add({.id = github::JobId(1), .labels = {github::Label("self-hosted")}}, t0, none);
  jobs.add({.id = github::JobId(2), .labels = {github::Label("self-hosted")}}, t0 + 1s, none);
  jobs.add({.id = github::JobId(3), .labels = {github::Label("larger-runner")}}, t0, none);
  CHECK(jobs.count_self_hosted(t0) == 1);
}

}  // namespace
}  // namespace autoscaler::test
