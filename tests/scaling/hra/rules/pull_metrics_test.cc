#include "scaling/hra/rules/pull_metrics.h"

#include <limits>

#include "tests/support/builders.h"
#include "tests/support/property.h"

namespace autoscaler::test {
namespace {

const std::string busy_type = "PercentageRunnersBusy";
const std::string queue_type = "TotalNumberOfQueuedAndInProgressWorkflowRuns";
const github::Scope acme = github::Owner("acme");

Result<hra::PullMetrics> read(const std::vector<hra::Metric>& metrics,
                              const github::Scope& scope = acme) {
  return hra::read_metrics(metrics, scope);
}

scaling::RunnerState ours(const std::string& name, bool stopped = false,
                          bool refused_removal = false) {
  return {k8s::ObjectName(name), stopped, refused_removal};
}

github::Runner listed(const std::string& name, bool busy) {
  return {github::RunnerName(name), busy};
}

TEST_CASE("the busy metric takes ARC's steps") {
  struct Row {
    hra::Metric metric;
    int replicas;
    int busy;
    int demand;
  };
  const hra::Metric adjusted{.scale_up_adjustment = 2, .scale_down_adjustment = 3};
  const hra::Metric tuned{.scale_up_threshold = "0.5",
                          .scale_down_threshold = "+2.5e-1",
                          .scale_up_factor = "2",
                          .scale_down_factor = " .5"};
  constexpr int most = std::numeric_limits<int>::max();
  const std::vector<Row> rows{{{}, 10, 8, 13},
                              {{}, 10, 7, 10},
                              {{}, 10, 3, 10},
                              {{}, 10, 2, 7},
                              {{}, 1, 1, 2},
                              {{}, 1, 0, 0},
                              {{}, 5, 0, 3},
                              {{}, 0, 0, 0},
                              {{}, 0, 1, 0},
                              {{}, 2, 4, 3},
                              {adjusted, 5, 4, 7},
                              {adjusted, 5, 1, 2},
                              {adjusted, 2, 0, 0},
                              {adjusted, 0, 0, 0},
                              {adjusted, 0, 1, 2},
                              {adjusted, most, most, most},
                              {tuned, 4, 2, 8},
                              {tuned, 4, 1, 4},
                              {tuned, 5, 1, 2},
                              // 50 × 1.1 is just over 55 in floating point, under ARC too.
                              {{.scale_up_factor = "1.1"}, 50, 50, 56},
                              {{.scale_up_factor = "1e300"}, 5, 5, most},
                              {{.scale_down_factor = "-1"}, 5, 0, 0}};
  for (Row row : rows) {
    CAPTURE(row.replicas, row.busy);
    row.metric.type = busy_type;
    CHECK(demand_of(must(read({row.metric})).busy.value(), row.replicas, row.busy).replicas ==
          row.demand);
  }
}

TEST_CASE("a first metric that cannot be used is an error that names the cause") {
  const std::vector<std::pair<hra::Metric, std::string>> rows{
      {{.type = "Busy"}, "metrics may be PercentageRunnersBusy"},
      {{.type = busy_type, .scale_up_threshold = "80%"}, R"(scaleUpThreshold is "80%")"},
      {{.type = busy_type, .scale_down_factor = "0,7"}, "scaleDownFactor"},
      {{.type = busy_type, .scale_up_factor = "NaN"}, "scaleUpFactor"},
      {{.type = busy_type, .scale_down_adjustment = -1},
       "scaleDownAdjustment must not be negative"},
      {{.type = busy_type, .scale_up_factor = "2", .scale_up_adjustment = 1}, "keep one"},
      {{.type = queue_type}, "needs repositoryNames"},
      {{queue_type, {"acme/app"}}, "without its owner"},
      {{queue_type, {".."}}, "without its owner"}};
  for (const auto& [metric, message] : rows) {
    CHECK_THAT(error_of(read({metric})), has("metrics[0]") && has(message));
  }
  CHECK_THAT(error_of(read({{queue_type, {"app"}}}, github::EnterpriseSlug("corp"))),
             has("enterprise"));
}

TEST_CASE(
    "only the queue may follow the busy metric, and anything else leaves the first in force") {
  const hra::Metric busy{busy_type};
  const hra::Metric queue{queue_type, {"site", "App", "app"}};
  const auto both = must(read({busy, queue}));
  CHECK((both.busy && both.ignored.empty()));
  CHECK(both.queue.value().repositories.size() == 2);

  const auto reversed = must(read({queue, busy}));
  CHECK((reversed.queue && !reversed.busy));
  CHECK_THAT(reversed.ignored, has("[1]") && has("in that order"));
  CHECK_FALSE(must(read({busy, {queue_type}})).queue);
  CHECK_THAT(must(read({busy, queue, queue})).ignored, has("[2]"));

  const github::Repository own = make_job().repository;
  CHECK(must(read({queue}, own)).queue.value().repositories == std::vector{own});
}

TEST_CASE("a runner is busy only if it is ours and alive") {
  const std::vector here{ours("ci-a"),    ours("ci-a"),
                         ours("ci-idle"), ours("ci-leaving", false, true),
                         ours("ci-dead"), ours("ci-dead", true, true)};
  const std::vector all{listed("ci-a", true), listed("ci-idle", false), listed("ci-dead", true),
                        listed("ci-of-another-cluster", true)};
  CHECK(hra::count_busy(here, all) == 2);
}

TEST_CASE("the queue counts the jobs whose labels the pool has") {
  hra::Hra hra = make_hra();
  const scaling::Target target{.organization = "acme", .labels = {"CI", "big"}};
  const auto count = [&](const std::vector<std::string>& labels) {
    return count_jobs_for(hra::assess(hra, &target, hra.key, {}).pool.value(),
                          std::vector{github::ActiveJob{.labels = labels_of(labels)}});
  };
  CHECK(count({"self-hosted", "linux", "ci"}) == 1);
  CHECK(count({"ci", "gpu"}) == 0);
  CHECK(count({"ubuntu-latest"}) == 0);
  CHECK(count({}) == 0);
  hra.annotations["accept-unlabelled"] = "true";
  CHECK(count({}) == 1);
}

TEST_CASE(
    "for any runners, their order does not matter, and one more that is busy never lowers the "
    "demand") {
  check_property([] {
    std::vector<scaling::RunnerState> here;
    std::vector<github::Runner> all;
    for (int i = pick(0, 20); i > 0; --i) {
      here.push_back(ours(std::to_string(pick(0, 12)), pick(0, 4) == 0, pick(0, 4) == 0));
      all.push_back(listed(std::to_string(pick(0, 20)), pick(0, 1) == 0));
    }
    const int busy = hra::count_busy(here, all);
    std::ranges::reverse(here);
    std::ranges::reverse(all);
    RC_ASSERT(hra::count_busy(here, all) == busy);

    const hra::BusyMetric metric{pick(0, 100) / 100.0, pick(0, 100) / 100.0, pick(100, 300) / 100.0,
                                 pick(0, 100) / 100.0, pick(0, 2),           pick(0, 2)};
    const int replicas = pick(0, 20);
    const int demand = demand_of(metric, replicas, busy).replicas;
    RC_ASSERT(demand >= 0);
    RC_ASSERT(demand_of(metric, replicas, busy + 1).replicas >= demand);
  });
}

}  // namespace
}  // namespace autoscaler::test
