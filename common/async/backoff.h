#pragma once

#include <algorithm>

#include "common/time.h"

namespace autoscaler {

// Delays that double up to a cap. Callers that may fail together add Loop::jitter().
class Backoff {
 public:
  Backoff(Duration first, Duration cap) : first_(first), cap_(cap), next_(first) {}

  Duration next() {
    const Duration delay = next_;
    next_ = std::min(next_ * 2, cap_);
    return delay;
  }

  void reset() { next_ = first_; }

 private:
  Duration first_;
  Duration cap_;
  Duration next_;
};

}  // namespace autoscaler
