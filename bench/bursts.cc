#include <utility>

#include "bench/subject.h"

namespace autoscaler::bench {
namespace {

struct Burst {
  LoadResult result;
  std::int64_t writes = 0;
  std::size_t stored = 0;
};

Burst run_burst(const Plan& plan, int jobs, int connections) {
  test::TestLoop loop(test::TestLoop::Time::flowing);
  test::TestNamespace ns(loop);
  add_pools(ns, 1, jobs);
  const Subject subject(plan, ns, true);
  std::vector<Load::Item> events;
  for (int job = 1; job <= jobs; ++job) {
    events.push_back(delivery_of(job_for(0, job)));
  }
  await_rest(plan, loop, ns);
  const std::int64_t before = writes_so_far(ns);
  Burst burst{run_load(subject.load(std::move(events), connections))};
  await_rest(plan, loop, ns);
  burst.writes = writes_so_far(ns) - before;
  burst.stored = ns.reservations(pool_name(0)).size();
  return burst;
}

}  // namespace

Figures measure_bursts(const Plan& plan) {
  Figures figures;
  for (const bool large : {false, true}) {
    const int jobs = large ? plan.size(5'000, 200) : plan.size(1'000, 100);
    const int connections = large ? plan.size(500, 100) : 64;
    const Burst burst = run_burst(plan, jobs, connections);
    const double slowest = percentile(burst.result.milliseconds, 1) / 1000;
    const bool whole = burst.result.failed == 0 && std::cmp_equal(burst.stored, jobs);
    figures.push_back(
        {.work = fmt::format("{} jobs for one pool, {} connections", jobs, connections),
         .measured = fmt::format("{} writes; slowest reply {:.2f} s; {} refused, {} stored",
                                 burst.writes, slowest, burst.result.failed, burst.stored),
         .goal = large ? "all 200 within 10 s" : "all 200, at most 100 writes",
         .reached = whole && (large ? slowest < 10 : burst.writes <= 100)});
  }
  return figures;
}

}  // namespace autoscaler::bench
