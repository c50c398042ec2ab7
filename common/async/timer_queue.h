#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>

#include "common/async/clock.h"

namespace autoscaler {

// A clock's pending calls, by their time and then by their age. It must outlive its timers.
class TimerQueue {
 public:
  [[nodiscard]] std::unique_ptr<Timer> add(MonoTime when, std::function<void()> callback);

  std::optional<MonoTime> next_due() const;

  // There must be one.
  void fire_next();

 private:
  class Call;

  std::multimap<MonoTime, Call*> calls_;
};

}  // namespace autoscaler
