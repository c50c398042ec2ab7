#include "common/async/timer_queue.h"

#include <utility>

namespace autoscaler {

class TimerQueue::Call final : public Timer {
 public:
  Call(TimerQueue& queue, MonoTime when, std::function<void()> callback)
      : queue_(queue), place_(queue.calls_.emplace(when, this)), callback_(std::move(callback)) {}
  ~Call() override { leave(); }
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;

  // The callback may destroy this.
  void fire() {
    leave();
    std::exchange(callback_, nullptr)();
  }

 private:
  void leave() {
    if (const auto place = std::exchange(place_, std::nullopt)) {
      queue_.calls_.erase(*place);
    }
  }

  TimerQueue& queue_;
  std::optional<decltype(calls_)::iterator> place_;
  std::function<void()> callback_;
};

std::unique_ptr<Timer> TimerQueue::add(MonoTime when, std::function<void()> callback) {
  return std::make_unique<Call>(*this, when, std::move(callback));
}

std::optional<MonoTime> TimerQueue::next_due() const {
  return calls_.empty() ? std::nullopt : std::optional(calls_.begin()->first);
}

void TimerQueue::fire_next() {
  calls_.begin()->second->fire();
}

}  // namespace autoscaler
