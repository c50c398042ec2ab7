// Times a delivery to the new spec.replicas on a watch, beside two bare merge patches.
// docs/performance.md gives the method.

#include <algorithm>
#include <cstdio>

#include "k8s/codec.h"
#include "k8s/store.h"
#include "tests/support/service_process.h"

namespace autoscaler::bench {
namespace {

using Milliseconds = std::chrono::duration<double, std::milli>;
using SteadyClock = std::chrono::steady_clock;

constexpr int warm_up_rounds = 20;
constexpr Duration rest = 60ms;

double percentile(std::vector<double> samples, double fraction) {
  std::ranges::sort(samples);
  return samples.at(static_cast<std::size_t>(fraction * static_cast<double>(samples.size() - 1)));
}

void print_row(const char* name, const std::vector<double>& samples) {
  fmt::print("{:<34}{:>8.2f}{:>8.2f}{:>8.2f}{:>8.2f}\n", name, percentile(samples, 0.25),
             percentile(samples, 0.5), percentile(samples, 0.75), percentile(samples, 0.99));
}

// A pool in a namespace of its own, and a watch that notes when its replicas last changed.
class WatchedPool {
 public:
  explicit WatchedPool(test::TestLoop& loop)
      : loop_(loop),
        ns_(loop),
        targets_(loop.make<k8s::Store<k8s::Target>>(
            loop, ns_.client(), k8s::WatchOptions{k8s::runner_deployment_resource, ns_.name()},
            k8s::decode_runner_deployment)) {
    ns_.add_pool({});
    targets_.observe([this](const k8s::ObjectKey& key) {
      if (std::exchange(replicas_, targets_.find(key)->replicas) != replicas_) {
        changed_ = SteadyClock::now();
      }
    });
    targets_.start();
  }

  test::TestNamespace& ns() { return ns_; }

  // Lets the pool rest, then runs `action` and times it until the watch shows `replicas`.
  template <typename T>
  double time(Task<T> action, int replicas, const std::function<bool(const T&)>& succeeded) {
    loop_.eventually([] { return false; }, rest);
    const MonoTime start = SteadyClock::now();
    if (!succeeded(loop_.run(std::move(action))) ||
        !loop_.eventually([&] { return replicas_ == replicas; })) {
      throw std::runtime_error("a write failed, or the watch never showed it");
    }
    return Milliseconds(changed_ - start).count();
  }

 private:
  test::TestLoop& loop_;
  test::TestNamespace ns_;
  k8s::Store<k8s::Target>& targets_;
  std::optional<int> replicas_;
  MonoTime changed_;
};

// The two writes that any autoscaler must make: the reservation, then the replicas.
Task<bool> bare_patches(test::TestNamespace* ns, int job, int replicas, Timestamp now) {
  const std::string reservation = fmt::format(
      R"({{"name":"acme/app#{}","replicas":1,"effectiveTime":"{}","expirationTime":"{}"}})", job,
      format_timestamp(now), format_timestamp(now + 10min));
  const auto hra = co_await ns->send("PATCH", k8s::hra_resource.object_path(ns->key("ci")),
                                     fmt::format(R"({{"spec":{{"capacityReservations":[{}]}}}})",
                                                 replicas > 0 ? reservation : ""));
  const auto target =
      co_await ns->send("PATCH", k8s::runner_deployment_resource.object_path(ns->key("ci")),
                        fmt::format(R"({{"spec":{{"replicas":{}}}}})", replicas));
  co_return hra && hra->status == 200 && target && target->status == 200;
}

void run(int rounds) {
  test::TestLoop loop(test::TestLoop::Time::flowing);
  WatchedPool bare(loop);
  WatchedPool served(loop);
  test::ServiceProcess service(loop, served.ns(), {});

  std::vector<double> floors;
  std::vector<double> reactions;
  for (int job = 1; job <= warm_up_rounds + rounds; ++job) {
    const auto patch = [&](int replicas) {
      return bare.time<bool>(bare_patches(&bare.ns(), job, replicas, loop.timestamp()), replicas,
                             std::identity());
    };
    const auto deliver = [&](const char* action, int replicas) {
      return served.time<Result<http::Response>>(
          service.begin(test::JobPayload{.action = action, .id = job}), replicas,
          [](const auto& reply) { return reply && reply->status == 200; });
    };
    const double floor = patch(1);
    const double reaction = deliver("queued", 1);
    patch(0);
    deliver("completed", 0);
    if (job > warm_up_rounds) {
      floors.push_back(floor);
      reactions.push_back(reaction);
    }
  }

  fmt::print("{:<34}{:>8}{:>8}{:>8}{:>8}\n", fmt::format("ms to spec.replicas, {} rounds", rounds),
             "p25", "median", "p75", "p99");
  print_row("Two bare merge patches", floors);
  print_row("Delivery over HTTPS", reactions);
  fmt::print("The median reaction is {:.2f} times the floor.\n",
             percentile(reactions, 0.5) / percentile(floors, 0.5));
}

}  // namespace
}  // namespace autoscaler::bench

int main(int argc, char** argv) {
  try {
    const auto rounds = argc > 1 ? autoscaler::parse_integer(argv[1]) : 300;
    if (argc > 2 || !rounds || *rounds < 1 || *rounds > 10'000) {
      std::fputs("usage: bench-reaction [ROUNDS, from 1 to 10000]\n", stderr);
      return 2;
    }
    autoscaler::test::prepare_process();
    autoscaler::bench::run(static_cast<int>(*rounds));
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "bench-reaction: %s\n", error.what());
    return 1;
  }
}
