#pragma once

#include <optional>
#include <utility>

#include "common/async/timer_queue.h"

namespace autoscaler::test {

// Time that moves only when told to.
class SimulatedClock final : public Clock {
 public:
  explicit SimulatedClock(WallTime start) : start_(start) {}

  WallTime wall_now() const override {
    return start_ + std::chrono::floor<Duration>(now_ - origin);
  }
  MonoTime now() const override { return now_; }
  void adjust(Duration step) override { start_ += step; }

  std::unique_ptr<Timer> call_at(MonoTime when, std::function<void()> callback) override {
    return timers_.add(when, std::move(callback));
  }

  std::optional<MonoTime> next_due() const { return timers_.next_due(); }

  // Moves to the first timer that is due by `limit` and fires it, or else moves to `limit`.
  // Returns whether it fired one.
  bool step_towards(MonoTime limit) {
    const auto due = next_due();
    if (!due || *due > limit) {
      now_ = std::max(now_, limit);
      return false;
    }
    now_ = std::max(now_, *due);
    timers_.fire_next();
    return true;
  }

 private:
  static constexpr MonoTime origin{24h};

  WallTime start_;
  MonoTime now_ = origin;
  TimerQueue timers_;
};

}  // namespace autoscaler::test
