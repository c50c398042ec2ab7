#include <fstream>

#include "bench/plot.h"
#include "bench/subject.h"
#include "common/files.h"

namespace autoscaler::bench {
namespace {

Trace trace_for(const Plan::Replay& plan) {
  if (plan.trace.empty()) {
    return generate_trace({});
  }
  const auto text = read_file(plan.trace);
  auto trace = text ? parse_trace(*text) : text.error();
  if (trace && (trace->empty() || trace->back().at < learning_time)) {
    trace = Error{"it has no job after its first week, which is left out"};
  }
  if (!trace) {
    throw std::runtime_error(fmt::format("--trace {}: {}", plan.trace, trace.error().message));
  }
  return *trace;
}

}  // namespace

Figures measure_spares(const Plan& plan) {
  if (plan.is_peer()) {
    return {};
  }
  const Trace trace = trace_for(plan.replay);
  const std::chrono::seconds start_time(plan.replay.start_seconds);
  Figures figures;
  std::vector<Score> by_rule;
  std::vector<Score> by_fixed;
  for (const double percent : std::set(plan.replay.percents.begin(), plan.replay.percents.end())) {
    const Score score = by_rule.emplace_back(replay_rule(trace, percent / 100, start_time));
    const FixedSpares fixed = best_fixed(trace, score.share, start_time);
    by_fixed.push_back({score.share, fixed.idle_minutes});
    figures.push_back(
        {fmt::format("Spares for {:g}% of jobs, with a start of {} s", percent, start_time.count()),
         fmt::format("{:.0f} idle minutes, with {:.1f} fixed spares", fixed.idle_minutes,
                     fixed.spares),
         fmt::format("{:.1f}% start at once; {:.0f} idle minutes", 100 * score.share,
                     score.idle_minutes),
         fixed.idle_minutes > 0 ? fmt::format("{:.3f}", score.idle_minutes / fixed.idle_minutes)
                                : "",
         "within 3 points", std::abs(100 * score.share - percent) <= 3});
  }
  if (const std::string& path = plan.replay.plot;
      !path.empty() && !(std::ofstream(path) << plot_scores(by_rule, by_fixed) << std::flush)) {
    throw std::runtime_error("--plot: cannot write " + path);
  }
  return figures;
}

}  // namespace autoscaler::bench
