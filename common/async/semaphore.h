#pragma once

#include <utility>

#include "common/async/loop.h"

namespace autoscaler {

// Lets only so many tasks run at once. It must outlive them.
class Semaphore {
 public:
  Semaphore(Loop& loop, int places) : loop_(loop), free_(places), freed_(loop) {}

  template <typename T>
  Task<T> run(Task<T> task) {
    while (free_ == 0) {
      co_await freed_.wait();
    }
    --free_;
    const OnCancel cancelled([this] { release(); });
    T result = co_await std::move(task);
    release();
    co_return result;
  }

 private:
  void release() {
    ++free_;
    std::exchange(freed_, Latch(loop_)).set();
  }

  Loop& loop_;
  int free_;
  Latch freed_;
};

}  // namespace autoscaler
