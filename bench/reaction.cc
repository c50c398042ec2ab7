#include <algorithm>
#include <thread>

#include "bench/subject.h"
#include "k8s/cache/store.h"
#include "k8s/codec.h"

namespace autoscaler::bench {
namespace {

using Milliseconds = std::chrono::duration<double, std::milli>;
using SteadyClock = std::chrono::steady_clock;

constexpr int slices = 5;
// Longer than the pause between one HRA's writes.
constexpr Duration rest = 60ms;

// The first pool of a namespace, and a watch that notes when its replicas last changed.
class WatchedPool {
 public:
  explicit WatchedPool(test::TestLoop& loop)
      : loop_(loop),
        ns_(loop),
        targets_(loop.make<k8s::Store<scaling::Target>>(
            loop, ns_.client(), k8s::WatchOptions{summerwind::deployment_resource, ns_.name()},
            summerwind::runner_deployment_target.decode)) {
    add_pools(ns_, 2, 100);
    targets_.changed.subscribe([this](const k8s::ObjectKey& changed) {
      if (changed == key() &&
          std::exchange(replicas_, targets_.find(changed)->replicas) != replicas_) {
        changed_ = SteadyClock::now();
      }
    });
    targets_.start();
  }

  test::TestNamespace& ns() { return ns_; }
  k8s::ObjectKey key() const { return ns_.key(pool_name(0)); }

  // Lets the pool rest, then runs `action` and times it until the watch shows `replicas`.
  double time(Task<bool> action, int replicas) {
    let_time_pass(loop_, rest);
    const MonoTime start = SteadyClock::now();
    if (!loop_.run(std::move(action)) ||
        !loop_.eventually([&] { return replicas_ == replicas; }, 2min)) {
      throw std::runtime_error("a write failed, or the watch never showed it");
    }
    return Milliseconds(changed_ - start).count();
  }

 private:
  test::TestLoop& loop_;
  test::TestNamespace ns_;
  k8s::Store<scaling::Target>& targets_;
  std::optional<int> replicas_;
  MonoTime changed_;
};

// The two writes that any autoscaler must make: the reservation, then the replicas.
Task<bool> bare_patches(WatchedPool* pool, std::int64_t job, int replicas, Timestamp now) {
  const std::string reservation = fmt::format(
      R"({{"name":"acme/app#{}","replicas":1,"effectiveTime":"{}","expirationTime":"{}"}})", job,
      format_timestamp(now), format_timestamp(now + 30min));
  const auto hra =
      co_await pool->ns().send("PATCH", hra::hra_resource.object_path(pool->key()),
                               fmt::format(R"({{"spec":{{"capacityReservations":[{}]}}}})",
                                           replicas > 0 ? reservation : ""));
  const auto target =
      co_await pool->ns().send("PATCH", summerwind::deployment_resource.object_path(pool->key()),
                               fmt::format(R"({{"spec":{{"replicas":{}}}}})", replicas));
  co_return hra && hra->status == 200 && target && target->status == 200;
}

Task<bool> deliver(http::Transport* transport, http::Request request) {
  static const auto unverified = std::make_shared<const http::ConnectionOptions>(
      http::ConnectionOptions{.verify_server = false});
  const auto reply = co_await transport->send(std::move(request), {.connection = unverified});
  co_return reply && reply->status == 200;
}

class Reaction {
 public:
  explicit Reaction(const Plan& plan)
      : subject_(std::make_unique<Subject>(plan, served_.ns(), true)), is_peer_(plan.is_peer()) {}

  void run(int rounds, Paired& into) {
    Samples floors;
    Samples reactions;
    for (int round = 0; round < rounds; ++round) {
      ++job_;
      const auto patch = [&](int replicas) {
        return bare_.time(bare_patches(&bare_, job_, replicas, loop_.timestamp()), replicas);
      };
      const auto send = [&](const char* action, int replicas) {
        return served_.time(
            deliver(&served_.ns().transport(),
                    test::signed_delivery(subject_->url(), job_for(0, job_, action).json())),
            replicas);
      };
      floors.push_back(patch(1));
      if (is_peer_) {
        // ARC writes every 3 s. Sending just after each write would always meet its worst case, so
        // the golden ratio spreads the deliveries evenly over that time.
        let_time_pass(loop_, Duration(job_ * 1'854 % 3'000));
      }
      reactions.push_back(send("queued", 1));
      patch(0);
      send("completed", 0);
    }
    into.add(std::move(floors), std::move(reactions));
  }

  // A delivery that needs no write waits only for the service, so it shows any queue there.
  Samples time_turns(int rounds) {
    Samples turns;
    for (int round = 0; round < rounds; ++round) {
      const http::Request request =
          test::signed_delivery(subject_->url(), test::JobPayload{.labels = {"gpu"}}.json());
      let_time_pass(loop_, 5ms + loop_->jitter(10ms));
      const MonoTime start = SteadyClock::now();
      if (!loop_.run(deliver(&served_.ns().transport(), request))) {
        throw std::runtime_error("a delivery that matches no pool was refused");
      }
      turns.push_back(Milliseconds(SteadyClock::now() - start).count());
    }
    return turns;
  }

  // Meanwhile, 64 connections queue and finish jobs of the other pool as fast as it takes them.
  void run_beside_burst(int rounds, Paired& into, Paired& turns) {
    constexpr int batch = 128;
    std::vector<Load::Item> events;
    for (int first = 0; first < 8'000; first += batch) {
      for (const char* action : {"queued", "completed"}) {
        for (int job = first; job < first + batch; ++job) {
          events.push_back(delivery_of(job_for(1, 1'000'000 + job, action)));
        }
      }
    }

    Load load = subject_->load(std::move(events), 64);
    // Beside it, each round waits some seconds for its count to fall again.
    load.repeat_for = Duration(rounds * slices * 10s) + 1min;
    std::vector<Samples> idle_turns(slices);
    std::ranges::generate(idle_turns, [&] { return time_turns(rounds * 4); });
    const std::jthread burst([&](std::stop_token stop) {
      load.stop = std::move(stop);
      burst_per_second = run_load(load).per_second();
    });
    for (Samples& idle : idle_turns) {
      run(rounds, into);
      turns.add(std::move(idle), time_turns(rounds * 4));
    }
  }

  double burst_per_second = 0;

 private:
  test::TestLoop loop_{test::TestLoop::Time::flowing};
  WatchedPool bare_{loop_};
  WatchedPool served_{loop_};
  std::unique_ptr<const Subject> subject_;
  bool is_peer_;
  std::int64_t job_ = 0;
};

std::string in_ms(double milliseconds) {
  return fmt::format("{:.1f} ms", milliseconds);
}

}  // namespace

Figures measure_reaction(const Plan& plan) {
  // A peer may take seconds for each.
  const int rounds = std::max(1, std::min(plan.rounds, plan.is_peer() ? 15 : plan.rounds) / slices);
  Reaction reaction(plan);
  Paired warm_up;
  Paired idle;
  Paired busy;
  Paired turns;
  reaction.run(rounds / 6 + 1, warm_up);
  for (int slice = 0; slice < slices; ++slice) {
    reaction.run(rounds, idle);
  }
  Figures figures{{"Delivery to `spec.replicas`, median", in_ms(idle.floor()),
                   in_ms(idle.measured()), idle.spread(), "at most 1.25", idle.ratio() <= 1.25},
                  {"The same, p99", in_ms(idle.floor(0.99)), in_ms(idle.measured(0.99)),
                   idle.spread(0.99), "at most 2", idle.ratio(0.99) <= 2}};
  try {
    reaction.run_beside_burst(std::max(1, rounds / 4), busy, turns);
  } catch (const std::runtime_error&) {
    if (!plan.is_peer()) {
      throw;
    }
    figures.push_back({.work = "The same beside a burst, median", .measured = "refused"});
    return figures;
  }
  figures.push_back(
      {"The same beside a burst, median", in_ms(busy.floor()) + " beside it",
       fmt::format("{}, {:.1f} times idle, at {:.0f} events/s", in_ms(busy.measured()),
                   busy.measured() / idle.measured(), reaction.burst_per_second),
       busy.spread(), "as when idle"});
  figures.push_back({"A delivery that needs no write, beside that burst, median",
                     fmt::format("{:.2f} ms when idle", turns.floor()),
                     fmt::format("{:.2f} ms", turns.measured()), turns.spread(), "as when idle"});
  return figures;
}

}  // namespace autoscaler::bench
