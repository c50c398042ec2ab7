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

// The three writes that an event needs. Only the first comes before the reply.
Load::Item bare_writes(const test::TestNamespace& ns, int pool, std::int64_t job, bool queued,
                       Timestamp now) {
  const k8s::ObjectKey key = ns.key(pool_name(pool));
  const std::string reservation = fmt::format(
      R"({{"name":"acme/app#{}","replicas":1,"effectiveTime":"{}","expirationTime":"{}"}})", job,
      format_timestamp(now), format_timestamp(now + 30min));
  const int replicas = queued ? 1 : 0;
  return {
      bare_patch(
          hra::hra_resource.object_path(key),
          fmt::format(
              R"({{"metadata":{{"annotations":{{"ledger":"{}"}}}},"spec":{{"capacityReservations":[{}]}}}})",
              job * 2 + replicas, queued ? reservation : "")),
      bare_patch(summerwind::deployment_resource.object_path(key),
                 fmt::format(R"({{"spec":{{"replicas":{}}}}})", replicas)),
      bare_patch(hra::hra_resource.object_path(key) + "/status",
                 fmt::format(R"({{"status":{{"desiredReplicas":{}}}}})", replicas))};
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

Figures measure_steady_load(const Plan& plan) {
  constexpr auto interval = 20ms;
  const int pools = plan.size(100, 10);
  const int events_in_slice = plan.size(600, 20);  // So each pool's jobs finish within it.
  const int slices = plan.size(5, 1);
  test::TestLoop loop(test::TestLoop::Time::flowing);
  test::TestNamespace bare(loop);
  test::TestNamespace served(loop);
  add_pools(bare, pools);
  add_pools(served, pools);
  const Subject subject(plan, served, true);
  await_rest(plan, loop, served);

  Paired stored;
  std::size_t refused = 0;
  for (int slice = 0; slice < slices; ++slice) {
    Load floor = api_server_load({}, 64);
    Load load = subject.load({}, 64);
    floor.interval = load.interval = interval;
    for (int event = slice * events_in_slice; event < (slice + 1) * events_in_slice; ++event) {
      const int pool = event % pools;
      const bool queued = event / pools % 2 == 0;
      const int job = 1 + event - (queued ? 0 : pools);
      floor.items.push_back(bare_writes(bare, pool, job, queued, loop.timestamp()));
      load.items.push_back(delivery_of(job_for(pool, job, queued ? "queued" : "completed")));
    }
    LoadResult bare_result;
    subject.paused_during([&] { bare_result = run_load(floor); });
    const LoadResult result = run_load(load);
    if (bare_result.failed > 0) {
      throw std::runtime_error("a bare write failed");
    }
    refused += result.failed;
    stored.add(bare_result.milliseconds, result.milliseconds);
    // Long enough for the last replicas and statuses. Events go on in the next slice.
    let_time_pass(loop, plan.is_peer() ? 7s : 500ms);
  }
  // A peer may answer before it has stored anything.
  return {{fmt::format("50 events/s over {} pools for {} s, p99 to stored", pools,
                       slices * events_in_slice * interval / 1s),
           fmt::format("{:.1f} ms", stored.floor(0.99)),
           fmt::format("{:.1f} ms{}; {} refused", stored.measured(0.99),
                       plan.is_peer() ? " to the reply" : "", refused),
           stored.spread(0.99), "at most 2, none refused",
           refused == 0 && stored.ratio(0.99) <= 2}};
}

}  // namespace autoscaler::bench
