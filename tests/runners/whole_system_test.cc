#include <csignal>

#include "tests/runners/fleet.h"

namespace autoscaler::test {
namespace {

constexpr int total_jobs = 500;

// Five pools of different kinds, and a steady stream of short jobs for them.
struct WholeSystem : Fleet {
  WholeSystem() {
    const std::vector<PoolSpec> pools{{.name = "a"},
                                      {.name = "b", .min = 2, .delay = 5},
                                      {.name = "c", .scope = R"("repository":"acme/app")"},
                                      {.name = "d", .min = 4, .ephemeral = false},
                                      {.name = "e", .kind = kinds::runner_set}};
    for (PoolSpec pool : pools) {
      pool.labels = {pool.name};
      ns.add_pool(pool);
    }
    for (int volume = 0; volume < 12; ++volume) {
      add_volume(std::to_string(volume), ns.name().str());
    }
    ns.patch(summerwind::runner_set_resource, "e",
             R"({"spec":{"volumeClaimTemplates":[{"metadata":{"name":"cache"},"spec":{
        "accessModes":["ReadWriteOnce"],"resources":{"requests":{"storage":"1Gi"}},"storageClassName":")" +
                 ns.name().str() + "\"}}]}}");
  }

  void queue(int count) {
    for (const int last = queued + count; queued < last; ++queued) {
      actions.queue(
          {.id = queued + 1, .labels = {std::string(1, static_cast<char>('a' + queued % 5))}},
          100ms + loop->jitter(900ms));
    }
  }

  // Keeps 60 jobs open until that many have been queued.
  void run_until(int count) {
    const auto feed = [&] {
      const int ended = static_cast<int>(actions.finished.size() + actions.killed.size());
      queue(std::min(count, ended + 60) - queued);
      return queued == count;
    };
    const bool fed = loop.eventually(feed, 4min);
    INFO(ns.kubectl({"get", "hra,rdeploy,runnersets,pods"}));
    REQUIRE(fed);
  }

  void set_outage(bool down) {
    github.fault = [down](const http::Request&) {
      return down ? std::optional(FakeGitHub::error(503, "Unavailable")) : std::nullopt;
    };
    kubelet.set_offline(down);
    holds_deliveries = down;
  }

  std::string story_of(const std::string& runner) {
    Names lines;
    for (ServiceProcess& process : processes) {
      std::ranges::copy_if(split(process.child().output(), '\n'), std::back_inserter(lines),
                           [&](const auto& line) { return count_of(runner, line) > 0; });
    }
    return join(lines, "\n");
  }

  int queued = 0;
};

TEST_CASE_METHOD(WholeSystem,
                 "500 jobs all run through a rollout, a scale-down, a killed leader and an outage",
                 "[whole]") {
  const Names election{"--enable-leader-election", "--leader-election-id=runner-autoscaler"};
  ServiceProcess& first = launch(election);
  first.await_log("managing runners");
  ServiceProcess& second = launch(election);

  run_until(120);
  set_image("runner:2", "b");
  set_image("runner:2", "d");
  ns.patch(summerwind::runner_set_resource, "e", R"({"spec":{"image":"runner:2"}})");

  run_until(200);
  for (const char* pool : {"a", "d"}) {
    ns.patch_hra_spec(pool, R"("minReplicas":0,"maxReplicas":3)");
  }

  run_until(300);
  first.child().signal(SIGKILL);
  run_until(400);
  second.await_log("managing runners");

  set_outage(true);
  ns.patch_hra_spec("b", R"("minReplicas":10)");
  ns.patch_hra_spec("d", R"("maxReplicas":1)");
  second.await_log("cannot list runners at GitHub");
  const int calls = github.calls.all;
  REQUIRE(loop.eventually([&] { return github.calls.all >= calls + 10; }));
  set_outage(false);
  ns.patch_hra_spec("b", R"("minReplicas":2)");
  ns.patch_hra_spec("d", R"("maxReplicas":5)");

  run_until(total_jobs);
  const bool all_ended = loop.eventually(
      [&] { return actions.finished.size() + actions.killed.size() == total_jobs; }, 2min);
  INFO(ns.kubectl({"get", "hra,rdeploy,runnersets,pods"}));
  REQUIRE(all_ended);
  for (const std::int64_t job : actions.killed) {
    FAIL_CHECK("job " << job << " was killed:\n" << story_of(github.jobs[job].runner));
  }
  ns.patch_hra_spec("b", R"("minReplicas":0)");
  CHECK(leftovers(1min).empty());
  CHECK(kubelet.refused_tokens == 0);
  // Four pools use up a runner for each of their 400 jobs, and some idle ones go unused.
  CHECK(kubelet.created < 600);
  fmt::print("{} jobs ran on {} pods, at most {} at a time\n", total_jobs, kubelet.created,
             kubelet.peak);
}

}  // namespace
}  // namespace autoscaler::test
