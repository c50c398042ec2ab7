#include "bench/plot.h"

#include <algorithm>
#include <cmath>

namespace autoscaler::bench {
namespace {

constexpr double left = 64;
constexpr double right = 620;
constexpr double top = 20;
constexpr double bottom = 320;

}  // namespace

std::string plot_scores(const std::vector<Score>& rule, const std::vector<Score>& fixed) {
  double most = 1;
  double least_share = 0.9;
  for (const auto* scores : {&rule, &fixed}) {
    for (const Score& score : *scores) {
      most = std::max(most, score.idle_minutes);
      least_share = std::min(least_share, score.share);
    }
  }
  const double step = std::pow(10, std::floor(std::log10(most)));
  const int columns = static_cast<int>(std::ceil(most / step));
  const int first_row = static_cast<int>(least_share * 10);
  const auto x = [&](double minutes) { return std::lerp(left, right, minutes / (step * columns)); };
  const auto y = [&](double share) {
    return std::lerp(bottom, top, (share * 10 - first_row) / (10 - first_row));
  };

  std::string svg =
      R"(<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 660 370" font-family="sans-serif" font-size="13" text-anchor="middle">)"
      "\n"
      R"(<rect width="660" height="370" fill="white"/>)"
      "\n";
  for (int column = 0; column <= columns; ++column) {
    svg += fmt::format(
        R"(<path d="M{0:.0f} {1}V{2}" stroke="#ddd"/><text x="{0:.0f}" y="{3}">{4:.0f}</text>)"
        "\n",
        x(step * column), top, bottom, bottom + 18, step * column);
  }
  for (int row = first_row; row <= 10; ++row) {
    svg += fmt::format(
        R"(<path d="M{1} {0:.0f}H{2}" stroke="#ddd"/><text x="{3}" y="{0:.0f}" dy="4">{4}%</text>)"
        "\n",
        y(row / 10.0), left, right, left - 22, row * 10);
  }
  svg +=
      R"svg(<text x="342" y="360">Idle runner minutes</text><text transform="translate(14 170) rotate(-90)">Jobs that start at once</text>)svg"
      "\n";
  double legend = bottom - 56;
  for (const auto& [scores, name, colour] : {std::tuple{&rule, "start-at-once", "#0969da"},
                                             {&fixed, "The best fixed number", "#bc4c00"}}) {
    std::string points;
    for (const Score& score : *scores) {
      points += fmt::format("{:.1f},{:.1f} ", x(score.idle_minutes), y(score.share));
      svg += fmt::format(R"(<circle cx="{:.1f}" cy="{:.1f}" r="3" fill="{}"/>)",
                         x(score.idle_minutes), y(score.share), colour);
    }
    legend += 20;
    svg += fmt::format(
        "\n"
        R"(<polyline points="{0}" fill="none" stroke="{1}" stroke-width="2"/>)"
        R"(<text x="{2}" y="{3}" fill="{1}" text-anchor="end">{4}</text>)"
        "\n",
        points, colour, right - 12, legend, name);
  }
  return svg + "</svg>\n";
}

}  // namespace autoscaler::bench
