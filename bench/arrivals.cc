#include "bench/arrivals.h"

#include <algorithm>
#include <random>

#include "common/text.h"

namespace autoscaler::bench {
namespace {

constexpr std::chrono::seconds longest_trace = 366 * 24h;
constexpr std::int64_t most_in_a_build = 1'000;
constexpr std::int64_t most_jobs = 5'000'000;

}  // namespace

Result<Trace> parse_trace(std::string_view text) {
  Trace trace;
  std::int64_t total = 0;
  for (int number = 1; !text.empty(); ++number) {
    const std::size_t end = std::min(text.find_first_of("\r\n"), text.size());
    std::string line(trim(text.substr(0, end)));
    text.remove_prefix(std::min(text.size(), end + (text.substr(end).starts_with("\r\n") ? 2 : 1)));
    std::erase(line, '"');
    const std::vector<std::string> fields = split(to_lower(line), ',');
    if (fields.empty() || (trace.empty() && fields == std::vector<std::string>{"second", "jobs"})) {
      continue;
    }
    const std::int64_t second = parse_integer(fields.front()).value_or(-1);
    const std::int64_t jobs = parse_integer(fields.back()).value_or(-1);
    if (fields.size() != 2 || second < 0 || second > longest_trace.count() || jobs < 1 ||
        jobs > most_in_a_build) {
      return failure(
          R"(line {} is "{}", but must be UTF-8 in the form "second,jobs", with a second from 0 to {} and 1 to {} jobs)",
          number, printable(line, 40), longest_trace.count(), most_in_a_build);
    }
    total += jobs;
    if (total > most_jobs) {
      return failure("it has over {} jobs", most_jobs);
    }
    trace.push_back({std::chrono::seconds(second), static_cast<int>(jobs)});
  }
  std::ranges::sort(trace, {}, &Build::at);
  return trace;
}

Trace generate_trace(const Team& team) {
  std::mt19937 random(team.seed);
  const auto uniform = [&] { return static_cast<double>(random()) / std::mt19937::max(); };
  const double by_day = team.builds_per_day / (10 + 14 * team.night_share) / 3600;
  Trace trace;
  for (int day = 0; day < 28; ++day) {
    const double mood = 0.7 + 0.6 * uniform();
    for (std::chrono::seconds time{}; time < 24h; ++time) {
      const bool is_at_work = day % 7 < 5 && time >= 8h && time < 18h;
      if (uniform() < by_day * mood * (is_at_work ? 1 : team.night_share)) {
        trace.push_back({day * 24h + time, team.sizes.at(random() % team.sizes.size())});
      }
    }
  }
  return trace;
}

}  // namespace autoscaler::bench
