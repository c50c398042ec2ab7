#pragma once

#include <functional>
#include <memory>
#include <utility>

#include "common/async/clock.h"

namespace autoscaler {

// A timer for a deadline that often moves. It goes to the clock again only if it must come sooner.
// The clock must outlive it.
class Alarm {
 public:
  Alarm(Clock& clock, std::function<void()> on_due) : clock_(clock), on_due_(std::move(on_due)) {}
  Alarm(const Alarm&) = delete;
  Alarm& operator=(const Alarm&) = delete;

  // Replaces the deadline. MonoTime::max() is none.
  void set(MonoTime deadline) {
    deadline_ = deadline;
    if (deadline_ < wakes_at_) {
      wakes_at_ = deadline_;
      timer_ = clock_.call_at(wakes_at_, [this] { wake(); });
    }
  }

 private:
  void wake() {
    wakes_at_ = MonoTime::max();
    deadline_ <= clock_.now() ? on_due_() : set(deadline_);
  }

  Clock& clock_;
  std::function<void()> on_due_;
  MonoTime deadline_ = MonoTime::max();
  MonoTime wakes_at_ = MonoTime::max();
  std::unique_ptr<Timer> timer_;
};

}  // namespace autoscaler
