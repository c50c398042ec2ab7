#pragma once

#include <string_view>
#include <vector>

#include "common/result.h"
#include "common/time.h"

namespace autoscaler::bench {

// Jobs that come at once, so long after a Monday's midnight.
struct Build {
  std::chrono::seconds at{};
  int jobs = 1;

  bool operator==(const Build&) const = default;
};
using Trace = std::vector<Build>;  // In the order of time.

// Lines of "second,jobs", after an optional header.
Result<Trace> parse_trace(std::string_view text);

struct Team {
  double builds_per_day = 1'300;  // On a working day.
  double night_share = 0.1;       // The rate outside working hours, against that within them.
  std::vector<int> sizes{1, 1, 2, 4};
  unsigned seed = 1;
};

// Four weeks of a team that works by day from Monday to Friday, and more on some days than others.
Trace generate_trace(const Team& team);

}  // namespace autoscaler::bench
