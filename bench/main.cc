// Measures the service beside the floor for each piece of work. docs/performance.md has the method.

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <fstream>

#include <CLI/CLI.hpp>

#include "bench/subject.h"
#include "common/text.h"

namespace autoscaler::bench {
namespace {

constexpr int exit_missed_goal = 3;

// The last ones make the cluster large, which would slow the others.
const std::vector<std::pair<std::string, Figures (*)(const Plan&)>> parts{
    {"spare", measure_spares},          {"wait", measure_wait},
    {"reaction", measure_reaction},     {"pod", measure_pod_creation},
    {"bursts", measure_bursts},         {"steady", measure_steady_load},
    {"throughput", measure_throughput}, {"pools", measure_many_pools},
    {"start", measure_start},           {"sets", measure_many_sets},
    {"set-speed", measure_set_speed},   {"runners", measure_many_runners},
    {"pod-change", measure_pod_changes}};

// It needs both programs at once.
const std::string peer_cpu = "peer-cpu";

// A virtual machine's host may take its cores away for a while, which spoils any p99.
class Stopwatch {
 public:
  std::string read() const {
    const auto taken = std::chrono::steady_clock::now() - began_;
    const Ticks now = ticks();
    return fmt::format("{}; the host withheld {:.1f}% of the CPU time",
                       format_age(std::chrono::floor<std::chrono::seconds>(taken)),
                       100 * (now.stolen - before_.stolen) / std::max(1.0, now.all - before_.all));
  }

 private:
  struct Ticks {
    double all = 0;
    double stolen = 0;
  };

  static Ticks ticks() {
    constexpr int steal_column = 8;
    std::ifstream totals("/proc/stat");
    std::string name;
    totals >> name;
    Ticks ticks;
    for (int column = 1; column <= steal_column; ++column) {
      totals >> ticks.stolen;
      ticks.all += ticks.stolen;
    }
    return ticks;
  }

  MonoTime began_ = std::chrono::steady_clock::now();
  Ticks before_ = ticks();
};

// A peer that fails in one part loses only those cells.
Figures measure_peer(Figures (*measure)(const Plan&), const Plan& plan) {
  try {
    return measure(plan);
  } catch (const std::runtime_error& error) {
    fmt::print(stderr, "The peer has no figures here: {}\n", printable(error.what(), 200));
    return {};
  }
}

int run(int argc, char** argv) {
  Plan peer;
  std::vector<std::string> only;
  CLI::App app("Prints a table of figures, each beside its floor.", "scripts/bench");
  app.add_flag("--short", peer.is_short, "Only show that it runs; the figures mean nothing");
  bool checks = false;
  app.add_flag("--check", checks, "Exit 3 if a goal is missed");
  const auto* rounds =
      app.add_option("ROUNDS", peer.rounds, "Measure only the reaction, this often")
          ->check(CLI::Range(1, 10'000));
  app.add_option("--only", only, "Measure only these parts")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->check(CLI::IsMember(parts) | CLI::IsMember({peer_cpu}));
  app.add_option("--trace", peer.replay.trace, "For spare: replay these lines of second,jobs");
  app.add_option("--share", peer.replay.percents, "For spare: the percentages to ask for")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->check(CLI::Range(1.0, 99.9));
  app.add_option("--start", peer.replay.start_seconds,
                 "For spare: a runner's start time, in seconds")
      ->check(CLI::Range(1, 900));
  app.add_option("--plot", peer.replay.plot,
                 "For spare: write an SVG of share against idle minutes");
  auto* webhook = app.add_option("--peer-webhook", peer.peer_webhook,
                                 "Add a column for this webhook server, which takes ARC's flags");
  auto* manager = app.add_option("--peer-manager", peer.peer_manager, "And for this manager");
  webhook->check(CLI::ExistingFile)->needs(manager);
  manager->check(CLI::ExistingFile)->needs(webhook);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }
  if (std::ranges::count(only, peer_cpu) > 0 && !peer.is_peer()) {
    fmt::print(stderr, "{} needs --peer-webhook and --peer-manager\n", peer_cpu);
    return 2;
  }
  if (rounds->count() == 0) {
    peer.rounds = peer.size(peer.rounds, 5);
  } else if (only.empty()) {
    only = {"reaction"};
  }

  test::prepare_process();
  // The API server would audit the service's calls, and not the floor's.
  setenv("AUDIT_LEVEL", "None", 1);
  const Plan own{.is_short = peer.is_short, .rounds = peer.rounds, .replay = peer.replay};
  const Stopwatch whole;
  Figures ours;
  Figures theirs;
  const auto is_wanted = [&](const std::string& part) {
    return only.empty() || std::ranges::count(only, part) > 0;
  };
  if (peer.is_peer() && is_wanted(peer_cpu)) {
    fmt::print(stderr, "==> Measuring {}\n", peer_cpu);
    ours = compare_cpu(own, peer);
  }
  for (const auto& [name, measure] : parts) {
    if (is_wanted(name)) {
      fmt::print(stderr, "==> Measuring {}\n", name);
      const Stopwatch part;
      std::ranges::move(measure(own), std::back_inserter(ours));
      fmt::print(stderr, "    {}\n", part.read());
      if (peer.is_peer()) {
        std::ranges::move(measure_peer(measure, peer), std::back_inserter(theirs));
      }
    }
  }
  fmt::print(stderr, "==> In all, {}\n", whole.read());
  fmt::print("{}", render_table(ours, theirs));
  if (const auto goals = check_goals(ours); checks && !goals) {
    fmt::print(stderr, "{}", goals.error().message);
    return exit_missed_goal;
  }
  return 0;
}

}  // namespace
}  // namespace autoscaler::bench

int main(int argc, char** argv) {
  try {
    return autoscaler::bench::run(argc, argv);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "benchmark: %s\n", error.what());
    return 1;
  }
}
