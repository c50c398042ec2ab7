#include <algorithm>
#include <bit>

#include "bench/subject.h"
#include "common/http/curl_transport.h"
#include "k8s/cache/reflector.h"

namespace autoscaler::bench {
namespace {

using SteadyClock = std::chrono::steady_clock;

// All three kinds at once and on new connections, in pages of the size that the service asks for.
double seconds_to_list(const test::TestNamespace& ns) {
  test::TestLoop loop(test::TestLoop::Time::flowing);
  const k8s::Config config = test::LocalCluster::instance().config();
  auto& client = loop.make<k8s::Client>(loop, loop.keep(http::make_curl_transport(loop)), config,
                                        *k8s::load_identity(config));
  const MonoTime began = SteadyClock::now();
  std::vector<std::shared_ptr<std::optional<k8s::ApiResult<k8s::ResourceVersion>>>> lists;
  for (const k8s::Resource& kind :
       {hra::hra_resource, summerwind::deployment_resource, summerwind::runner_set_resource}) {
    lists.push_back(loop.start(client.list(kind.collection_path(ns.name()), [](json::Value) {})));
  }
  for (const auto& list : lists) {
    if (const auto listed = loop.finish(list); !listed) {
      throw std::runtime_error(listed.error().message);
    }
  }
  return std::chrono::duration<double>(SteadyClock::now() - began).count();
}

// The API server's garbage collection slows some lists, at a steady period. Strict turns could
// charge it all to one side. The Thue-Morse order, ABBA BAAB and so on, has no period.
bool is_floors_turn(unsigned turn) {
  return std::popcount(turn) % 2 == 0;
}

// With an etcd that cannot report a watch's progress, the API server pages a kind from its cache
// only while that kind had the cluster's last write. A start writes statuses, and so would speed up
// the next turn. A write to another kind gives every turn the same server.
void level_caches(test::TestNamespace& ns, unsigned turn) {
  ns.call("PATCH", "/api/v1/namespaces/" + ns.name().str(),
          fmt::format(R"({{"metadata":{{"annotations":{{"turn":"{}"}}}}}})", turn));
}

struct Starts {
  Paired seconds;
  double peak_megabytes = 0;
};

Starts time_starts(const Plan& plan, int pools, int rounds_in_slice) {
  test::TestLoop loop(test::TestLoop::Time::flowing);
  test::TestNamespace ns(loop);
  add_pools(ns, pools);
  Starts starts;
  unsigned turn = 0;
  for (int slice = 0; slice < plan.size(3, 1); ++slice) {
    double floor = 0;
    double measured = 0;
    for (int step = 0; step < 2 * rounds_in_slice; ++step, ++turn) {
      // The API server is still busy for a moment with whoever came before.
      let_time_pass(loop, Duration(plan.size(300, 0)));
      level_caches(ns, turn);
      if (is_floors_turn(turn)) {
        floor += seconds_to_list(ns);
      } else {
        const Subject subject(plan, ns, true, Subject::Kind::receiver);
        measured += subject.seconds_to_ready();
        starts.peak_megabytes = std::max(starts.peak_megabytes, subject.peak_megabytes());
      }
    }
    starts.seconds.add({floor / rounds_in_slice}, {measured / rounds_in_slice});
  }
  return starts;
}

std::string work_at(int pools) {
  return fmt::format("Start to ready at {} pools", pools);
}

Figure figure_of(int pools, const Starts& starts, std::string goal, bool fits_in_memory) {
  const Paired& seconds = starts.seconds;
  return {work_at(pools),
          fmt::format("{:.2f} s", seconds.floor()),
          fmt::format("{:.2f} s, in {:.0f} MB", seconds.measured(), starts.peak_megabytes),
          seconds.spread(),
          std::move(goal),
          seconds.ratio() <= 1.5 && fits_in_memory};
}

}  // namespace

Figures measure_start(const Plan& plan) {
  const int pools = plan.size(1'000, 10);
  const Starts small = time_starts(plan, pools, plan.size(4, 1));
  Figures figures{figure_of(pools, small, "at most 1.5", true)};
  try {
    const Starts large = time_starts(plan, 10 * pools, plan.size(2, 1));
    figures.push_back(figure_of(10 * pools, large, "at most 1.5, in 10 times the memory",
                                large.peak_megabytes <= 10 * small.peak_megabytes));
  } catch (const NoAnswer&) {
    if (!plan.is_peer()) {
      throw;
    }
    figures.push_back({.work = work_at(10 * pools),
                       .measured = "no answer in " + format_age(Subject::start_limit)});
  }
  return figures;
}

}  // namespace autoscaler::bench
