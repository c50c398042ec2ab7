#pragma once

#include <algorithm>

#include "common/time.h"

namespace autoscaler::runners {

// GitHub ends any job after this long.
inline constexpr std::chrono::seconds longest_job = 5 * 24h;

struct LifeSettings {
  // The least time between two lists of a scope's runners, and so between two that agree.
  Duration list_gap() const { return std::min<Duration>(5s, sync_period); }
  // How long a runner may be offline or unlisted.
  Duration offline_patience() const { return std::min<Duration>(2min, registration_timeout); }

  Duration sync_period = 1min;
  Duration registration_timeout = 10min;
  bool protects_busy_runners = true;
  // A list that another namespace has just read will do. Its news is then older, but many
  // namespaces with the same credentials cost no more calls than one.
  bool shares_lists = false;
};

}  // namespace autoscaler::runners
