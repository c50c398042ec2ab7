#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <stop_token>

#include "common/async/clock.h"
#include "common/async/task.h"

namespace boost::asio {
class io_context;
}

namespace autoscaler {

// A coroutine that Loop::start() began. Copies refer to the same one, and dropping them all leaves
// it running. The default refers to none, and counts as ended.
class TaskHandle {
 public:
  // The task ends at its present or next wait, by an exception that unwinds it, and any transfer
  // that it waits for is dropped. Repeating it does nothing.
  void cancel() const;

  // Returns once the task has ended, either way.
  Task<> join() const;

 private:
  friend class Loop;
  struct State;
  std::shared_ptr<State> state_;
};

// The one thread that owns all state, with its time and randomness.
//
// It must outlive everything that uses it. Suspended coroutines point into those objects, so their
// owner calls shutdown() before it destroys any of them.
class Loop {
 public:
  Loop();
  // For tests: `clock` must outlive the loop, and `seed` fixes all jitter.
  Loop(Clock& clock, std::uint32_t seed);
  ~Loop();
  Loop(const Loop&) = delete;
  Loop& operator=(const Loop&) = delete;

  Clock& clock() const;
  MonoTime now() const { return clock().now(); }
  WallTime wall_now() const { return clock().wall_now(); }
  Timestamp timestamp() const { return to_timestamp(wall_now()); }

  // A random duration from zero to `limit`.
  Duration jitter(Duration limit);

  // Starts `task` after the caller returns to the loop. An exception from it leaves run().
  void spawn(Task<> task);

  // The same for a task that may be cancelled or joined.
  [[nodiscard]] TaskHandle start(Task<> task);

  Task<> sleep(Duration duration);

  // Lets whatever else is ready run first.
  Task<> yield();

  // Runs `work`, which may block but must touch no shared state, on another thread. A
  // cancellation waits for it.
  Task<> run_blocking(std::function<void()> work);

  // Tells such work of shutdown(), which waits for it.
  std::stop_token stop_token() const;

  // Runs until stop().
  void run();
  void stop();

  // Destroys every unfinished coroutine. Nothing runs afterwards. Repeating it does nothing.
  void shutdown();

  boost::asio::io_context& context();

 private:
  friend class Latch;
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

// Is set once, and any number of coroutines may wait for that. Copies refer to the same latch.
class Latch {
 public:
  explicit Latch(Loop& loop);

  // Waiters resume after the caller returns to the loop. Repeating it does nothing.
  void set() const;
  bool is_set() const;

  // Returns whether it is set.
  Task<bool> wait_until(MonoTime deadline) const;
  Task<> wait() const;

 private:
  friend class Loop;
  struct State;
  enum class Cancellation : std::uint8_t { ends_the_wait, waits };
  static Task<bool> wait_for(std::shared_ptr<State> state, MonoTime deadline,
                             Cancellation cancellation = Cancellation::ends_the_wait);

  std::shared_ptr<State> state_;
};

}  // namespace autoscaler
