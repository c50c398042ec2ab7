#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <stdexcept>
#include <vector>

#include "common/async/loop.h"
#include "tests/support/simulated_clock.h"

namespace autoscaler::test {

// A Loop that a test drives from ordinary code.
class TestLoop {
 public:
  enum class Time : std::uint8_t {
    simulated,  // Waiting jumps to the next timer. For tests without sockets or threads.
    flowing,    // The clock also follows real time.
  };

  explicit TestLoop(Time time = Time::simulated);
  ~TestLoop();
  TestLoop(const TestLoop&) = delete;
  TestLoop& operator=(const TestLoop&) = delete;

  operator Loop&() { return loop_; }
  Loop* get() { return &loop_; }
  Loop* operator->() { return &loop_; }
  Timestamp timestamp() const { return to_timestamp(clock_.wall_now()); }

  // Makes an object that lasts until the loop's coroutines are gone.
  template <typename T, typename... Args>
  T& make(Args&&... args) {
    return keep(std::make_unique<T>(std::forward<Args>(args)...));
  }
  template <typename T>
  T& keep(std::unique_ptr<T> object) {
    T& kept = *object;
    objects_.emplace_back(std::move(object));
    return kept;
  }

  // Moves the clock, firing each timer on the way and running what it wakes.
  void advance(Duration duration);

  // Runs the loop until `condition` holds, or `limit` has passed. Returns the condition.
  bool eventually(const std::function<bool()>& condition, Duration limit = 30s);

  // Notes a call to another process. A condition that makes one is checked less and less often.
  void count_call() { ++calls_; }

  // Starts `task`; the result appears when it ends.
  template <typename T>
  std::shared_ptr<std::optional<T>> start(Task<T> task) {
    auto result = std::make_shared<std::optional<T>>();
    loop_.spawn([](Task<T> work, std::shared_ptr<std::optional<T>> out) -> Task<> {
      out->emplace(co_await std::move(work));
    }(std::move(task), result));
    return result;
  }

  template <typename T>
  T finish(const std::shared_ptr<std::optional<T>>& started) {
    if (!eventually([&] { return started->has_value(); }, 2min)) {
      throw std::runtime_error("the task did not finish");
    }
    return std::move(**started);
  }

  template <typename T>
  T run(Task<T> task) {
    count_call();
    return finish(start(std::move(task)));
  }

 private:
  void advance_to(MonoTime time);
  void follow_real_time();

  Time time_;
  std::uint64_t calls_ = 0;
  MonoTime last_real_time_ = std::chrono::steady_clock::now();
  SimulatedClock clock_;
  Loop loop_{clock_, 1};
  std::vector<std::shared_ptr<void>> objects_;
};

}  // namespace autoscaler::test
