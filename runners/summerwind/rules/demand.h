#pragma once

#include <optional>
#include <set>
#include <vector>

#include "common/time_zone.h"
#include "runners/summerwind/views.h"
#include "scaling/hra/rules/ledger.h"

// What a pool is asked for, and by whom.
namespace autoscaler::runners {

// How long a used runner goes unreplaced for want of news.
inline constexpr std::chrono::seconds longest_hold = 10min;

struct Demand {
  // A change in any of these is news: a job may need a runner.
  struct Signal {
    int replicas = 0;
    std::optional<Timestamp> effective_time;
    std::vector<github::JobId> waiting;

    bool operator==(const Signal&) const = default;
  };

  Signal signal;
  int needed = 0;  // The replicas, less those that only the scale-down delay keeps.
  int floor = 0;   // These are always met at once.
  std::multiset<github::RunnerName> running;  // The runners that the ledger has a job on.
};

// An HRA with what follows from it.
struct Driver {
  const k8s::Hra& hra;
  const scaling::Ledger& ledger;
  TimeZone zone;
};

Demand demand_on(const Workload& pool, const std::optional<Driver>& driver, Timestamp now);

}  // namespace autoscaler::runners
