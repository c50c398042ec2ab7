#pragma once

#include <string>
#include <vector>

#include "scaling/reports/pool_report.h"

namespace autoscaler::scaling {

// Such as `did you mean "linux" for "linx"?`, if the first of a job's labels that no pool has
// is a slip or two from one that some pool has. Otherwise "".
std::string suggest_label(const std::vector<github::Label>& wanted,
                          const std::vector<PoolReport>& pools);

}  // namespace autoscaler::scaling
