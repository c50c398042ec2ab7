#pragma once

#include <map>

#include "scaling/manager.h"

namespace autoscaler::scaling {

// How much time jobs and runners have taken. `manager` must not run once it is gone.
class Usage {
 public:
  // Past this many repositories, the rest count as "other".
  static constexpr std::size_t max_repositories = 500;

  explicit Usage(Manager& manager);

  // Counts the runners as having been what they are now for the last `elapsed`.
  void sample(const std::vector<PoolReport>& pools, Duration elapsed);
  void collect(Metrics& metrics) const;

 private:
  struct Totals {
    std::map<std::string, Duration> jobs;  // By repository; "" where that is not known or wanted.
    std::optional<std::array<Duration, 3>> runners;  // Starting, idle and busy.
    std::uint64_t interrupted_jobs = 0;
    bool counts_busy_runners = false;  // As its jobs, of which it is not told.
  };

  std::string label_for(const std::string& repository);

  bool by_repository_;
  std::set<std::string> repositories_;
  std::map<PoolId, Totals> pools_;
};

}  // namespace autoscaler::scaling
