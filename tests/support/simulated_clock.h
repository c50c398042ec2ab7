#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <utility>

#include "common/async/clock.h"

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
    const Slot slot{when, next_id_++};
    timers_.emplace(slot, std::move(callback));
    return std::make_unique<Handle>(*this, slot);
  }

  std::optional<MonoTime> next_due() const {
    return timers_.empty() ? std::nullopt : std::optional(timers_.begin()->first.first);
  }

  // Moves to the first timer that is due by `limit` and fires it, or else moves to `limit`.
  // Returns whether it fired one.
  bool step_towards(MonoTime limit) {
    if (timers_.empty() || timers_.begin()->first.first > limit) {
      now_ = std::max(now_, limit);
      return false;
    }
    const auto due = timers_.extract(timers_.begin());
    now_ = std::max(now_, due.key().first);
    due.mapped()();
    return true;
  }

 private:
  using Slot = std::pair<MonoTime, std::uint64_t>;
  static constexpr MonoTime origin{24h};

  struct Handle final : Timer {
    Handle(SimulatedClock& owner, Slot where) : clock(owner), slot(std::move(where)) {}
    ~Handle() override { clock.timers_.erase(slot); }
    Handle(const Handle&) = delete;
    Handle& operator=(const Handle&) = delete;

    SimulatedClock& clock;
    Slot slot;
  };

  WallTime start_;
  MonoTime now_ = origin;
  std::map<Slot, std::function<void()>> timers_;
  std::uint64_t next_id_ = 0;
};

}  // namespace autoscaler::test
