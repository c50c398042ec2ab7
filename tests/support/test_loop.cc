#include "tests/support/test_loop.h"

#include <boost/asio/io_context.hpp>

namespace autoscaler::test {

using namespace std::chrono;

TestLoop::TestLoop(Time time)
    : time_(time),
      clock_(time == Time::flowing ? floor<Duration>(system_clock::now())
                                   : WallTime(sys_days(2030y / 1 / 1))) {}

TestLoop::~TestLoop() {
  loop_.shutdown();
  while (!objects_.empty()) {
    objects_.pop_back();
  }
}

void TestLoop::advance(Duration duration) {
  advance_to(clock_.now() + duration);
}

void TestLoop::advance_to(MonoTime time) {
  do {
    loop_.context().poll();
  } while (clock_.step_towards(time));
}

void TestLoop::follow_real_time() {
  const MonoTime real_time = steady_clock::now();
  advance_to(clock_.now() + (real_time - std::exchange(last_real_time_, real_time)));
}

bool TestLoop::eventually(const std::function<bool()>& condition, Duration limit) {
  time_ == Time::flowing ? follow_real_time() : advance(0s);
  const MonoTime deadline = clock_.now() + limit;
  while (!condition()) {
    if (clock_.now() >= deadline) {
      return false;
    }
    if (time_ == Time::flowing) {
      loop_.context().run_one_for(2ms);
      follow_real_time();
    } else {
      advance_to(std::min(clock_.next_due().value_or(deadline), deadline));
    }
  }
  return true;
}

}  // namespace autoscaler::test
