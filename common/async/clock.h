#pragma once

#include <functional>
#include <memory>

#include "common/time.h"

namespace autoscaler {

// A pending call. Destroying it cancels the call; the call itself may destroy it.
class Timer {
 public:
  virtual ~Timer() = default;
};

// The only source of time. It must outlive its timers.
class Clock {
 public:
  virtual ~Clock() = default;

  // It keeps pace with now(), whatever is done to the machine's clock, and steps only by adjust().
  virtual WallTime wall_now() const = 0;
  virtual MonoTime now() const = 0;

  virtual void adjust(Duration step) = 0;

  // Calls `callback` once at or after `when`, and never from inside this function.
  [[nodiscard]] virtual std::unique_ptr<Timer> call_at(MonoTime when,
                                                       std::function<void()> callback) = 0;
};

}  // namespace autoscaler
