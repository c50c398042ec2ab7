#pragma once

#include <algorithm>
#include <list>

#include "common/time.h"

namespace autoscaler::scaling {

// How long a pool has owed its oldest runner. The runners that come settle the oldest debts, as
// GitHub gives them to the oldest jobs.
class Shortfall {
 public:
  void take(int lacking, Timestamp now) {
    while (std::ssize(owed_since_) > std::max(lacking, 0)) {
      owed_since_.pop_front();
    }
    owed_since_.resize(static_cast<std::size_t>(std::max(lacking, 0)), now);
  }

  // When the pool falls back, unless runners come. A patience of zero is endless.
  std::optional<Timestamp> due(Duration patience) const {
    if (owed_since_.empty() || patience <= 0s) {
      return std::nullopt;
    }
    return owed_since_.front() + std::chrono::ceil<std::chrono::seconds>(patience);
  }

 private:
  std::list<Timestamp> owed_since_;
};

}  // namespace autoscaler::scaling
