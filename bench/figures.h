#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/result.h"

namespace autoscaler::bench {

using Samples = std::vector<double>;

// By nearest rank.
double percentile(Samples samples, double fraction);

// One row of the table, for one program.
struct Figure {
  std::string work;
  std::string floor;
  std::string measured;
  std::string ratio;
  std::string goal;
  std::optional<bool> reached;
};
using Figures = std::vector<Figure>;

// Measurements that took turns with their floor's, slice by slice.
struct Paired {
  void add(Samples floor_slice, Samples measured_slice);

  // These three are of one percentile over all the slices.
  double floor(double fraction = 0.5) const;
  double measured(double fraction = 0.5) const;
  double ratio(double fraction = 0.5) const { return measured(fraction) / floor(fraction); }

  // The ratio, with its least and greatest in any one slice.
  std::string spread(double fraction = 0.5) const;

  std::vector<Samples> floors;
  std::vector<Samples> measures;
};

// In Markdown. `peer` is empty, or has the same rows.
std::string render_table(const Figures& ours, const Figures& peer);

// Fails, naming each row, if any goal was missed. A goal without a number is not judged.
Result<> check_goals(const Figures& ours);

}  // namespace autoscaler::bench
