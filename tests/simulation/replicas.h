#pragma once

#include <list>

#include "tests/simulation/simulated_store.h"
#include "tests/support/engine.h"
#include "tests/support/fake_github.h"
#include "tests/support/simulated_clock.h"

// What the simulations share: replicas of the real engine, and the means to run them.
namespace autoscaler::test {

// One thing that happens. Any four numbers mean something, so a trace can shrink freely.
struct Step {
  std::uint8_t kind;
  std::uint8_t subject;
  std::uint8_t variant;
  std::uint8_t pause;  // How many handlers run before the next step.
};

// Gives GitHub's answers the delay that lets other things happen meanwhile.
struct GitHubLink final : http::Transport {
  GitHubLink(Loop& on, FakeGitHub& to) : loop(on), github(to) {}

  Task<Result<http::Response>> send(http::Request request, http::CallOptions options) override;

  Loop& loop;
  FakeGitHub& github;
  Duration latency = 50ms;
};

struct Replica {
  struct Surroundings {
    SimulatedClock& clock;
    SimulatedStore& store;
    FakeGitHub& github;
  };

  // Its identity is `writer`, and its namespace "sim".
  Replica(Surroundings around, std::uint32_t seed, int writer, scaling::Settings settings);
  ~Replica() { loop.shutdown(); }
  Replica(const Replica&) = delete;
  Replica& operator=(const Replica&) = delete;

  Task<scaling::Decision> take(JobPayload event);

  Loop loop;
  StoreLink store;
  GitHubLink github;
  k8s::Client kubernetes;
  github::Client api;
  Engine engine;
  std::list<JobPayload> unanswered;
};

using Replicas = std::vector<std::unique_ptr<Replica>>;  // Null while one is dead.

// Runs one handler of the first replica from `first` on that has one.
bool run_a_handler(const Replicas& replicas, std::size_t first);

}  // namespace autoscaler::test
