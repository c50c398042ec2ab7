#include "bench/figures.h"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

namespace autoscaler::bench {
namespace {

Samples joined(const std::vector<Samples>& slices) {
  Samples all;
  for (const Samples& slice : slices) {
    all.insert(all.end(), slice.begin(), slice.end());
  }
  return all;
}

}  // namespace

double percentile(Samples samples, double fraction) {
  std::ranges::sort(samples);
  const auto rank =
      static_cast<std::size_t>(std::ceil(fraction * static_cast<double>(samples.size())));
  return samples.at(std::max<std::size_t>(rank, 1) - 1);
}

void Paired::add(Samples floor_slice, Samples measured_slice) {
  floors.push_back(std::move(floor_slice));
  measures.push_back(std::move(measured_slice));
}

double Paired::floor(double fraction) const {
  return percentile(joined(floors), fraction);
}

double Paired::measured(double fraction) const {
  return percentile(joined(measures), fraction);
}

std::string Paired::spread(double fraction) const {
  Samples ratios;
  for (std::size_t i = 0; i < floors.size(); ++i) {
    ratios.push_back(percentile(measures[i], fraction) / percentile(floors[i], fraction));
  }
  return fmt::format("{:.2f} ({:.2f} to {:.2f})", ratio(fraction), percentile(ratios, 0),
                     percentile(ratios, 1));
}

std::string render_table(const Figures& ours, const Figures& peer) {
  std::string table = fmt::format(
      "| Work | Floor | Measured | Ratio (spread) | Goal |{}\n|---|---|---|---|---|{}\n",
      peer.empty() ? "" : " Peer |", peer.empty() ? "" : "---|");
  for (const Figure& row : ours) {
    table += fmt::format("| {} | {} | {} | {} | {}{} |", row.work, row.floor, row.measured,
                         row.ratio, row.goal, row.reached == false ? ": **missed**" : "");
    if (const auto theirs = std::ranges::find(peer, row.work, &Figure::work); !peer.empty()) {
      table += fmt::format(" {} |", theirs != peer.end() ? theirs->measured : "");
    }
    table += '\n';
  }
  return table;
}

Result<> check_goals(const Figures& ours) {
  std::string missed;
  for (const Figure& row : ours) {
    if (row.reached == false) {
      missed += fmt::format("Missed: {} (goal: {})\n", row.work, row.goal);
    }
  }
  return missed.empty() ? Result<>(Ok{}) : Error{missed};
}

}  // namespace autoscaler::bench
