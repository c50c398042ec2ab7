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
  const MonoTime start = clock_.now();
  const MonoTime deadline = start + limit;
  for (auto calls = calls_; !condition(); calls = calls_) {
    if (clock_.now() >= deadline) {
      return false;
    }
    if (time_ == Time::simulated) {
      advance_to(std::min(clock_.next_due().value_or(deadline), deadline));
      continue;
    }
    // Asking a server without a pause takes the CPU from the very thing that is awaited.
    const MonoTime now = clock_.now();
    const MonoTime again =
        calls == calls_ ? now : std::min({now + (now - start) / 4, now + 200ms, deadline});
    do {
      loop_.context().run_one_for(2ms);
      follow_real_time();
    } while (clock_.now() < again);
  }
  return true;
}

}  // namespace autoscaler::test
