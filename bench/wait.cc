#include <filesystem>

#include "bench/subject.h"
#include "common/text.h"
#include "tests/support/service_process.h"

namespace autoscaler::bench {

// The node's tests take the times, since only a program on its network can stand in for GitHub.
Figures measure_wait(const Plan& plan) {
  constexpr int cannot_host = 77;
  if (plan.is_peer() || plan.is_short) {
    return {};
  }
  const auto program = std::filesystem::path(test::service_binary()).replace_filename("node-tests");
  Environment environment = process_environment();
  environment["WAIT_ROUNDS"] = "9";
  test::Child node({test::source_path("scripts/local-node"), program, "[wait]"}, environment);
  const int exit_code = node.wait(15min);
  if (exit_code == cannot_host) {
    return {
        {.work = "From a queued job to its start", .measured = "this machine cannot host a node"}};
  }
  if (exit_code != 0) {
    throw std::runtime_error(node.output());
  }
  Paired cold;
  Paired spare;
  for (const std::string& line : split(node.output(), '\n')) {
    if (const auto words = split(line, ' '); words.size() == 4 && words[0] == "waits:") {
      cold.add({std::stod(words[1])}, {std::stod(words[2])});
      spare.add({std::stod(words[1])}, {std::stod(words[3])});
    }
  }
  const auto row = [](std::string work, const Paired& times) {
    return Figure{std::move(work), fmt::format("{:.0f} ms", times.floor()),
                  fmt::format("{:.1f} ms", times.measured()), times.spread()};
  };
  return {row("From a queued job to its start on a real node, cold, median", cold),
          row("The same with a spare runner", spare)};
}

}  // namespace autoscaler::bench
