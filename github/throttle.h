#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <list>
#include <memory>

#include "common/async/loop.h"

namespace autoscaler::github {

// Keeps one credential under GitHub's secondary limits, of 100 calls at once and 900 points a
// minute, by having calls take turns. `loop` must outlive it.
class Throttle {
 public:
  // In order of priority. Each leaves room for those before it.
  enum class Lane : std::uint8_t {
    tokens,
    routing,
    runner_lists,
    registrations,
    removals,
    background
  };

  struct Ticket {
    Lane lane;
    int points;
  };

  explicit Throttle(Loop& loop) : loop_(loop) {}

  bool has_points_for(Ticket ticket);

  // Waits for the call's turn. Call leave() once it has ended, or been cancelled.
  Task<> enter(Ticket ticket);
  void leave();

 private:
  static constexpr std::size_t lanes = 6;

  struct Waiter {
    Ticket ticket;
    Latch admitted;
  };
  struct Spent {
    MonoTime at;
    Ticket ticket;
  };

  void admit_waiters();

  Loop& loop_;
  std::array<std::list<Waiter>, lanes> waiters_;
  std::deque<Spent> last_minute_;
  std::array<int, lanes> points_{};
  int in_flight_ = 0;
  std::unique_ptr<Timer> next_refill_;
};

}  // namespace autoscaler::github
