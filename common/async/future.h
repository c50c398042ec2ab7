#pragma once

#include <memory>
#include <optional>
#include <utility>

#include "common/async/loop.h"

namespace autoscaler {

// A Latch that carries a value. Copies refer to the same value.
template <typename T>
class Future {
 public:
  explicit Future(Loop& loop) : ready_(loop), value_(std::make_shared<std::optional<T>>()) {}

  void set(T value) const {
    value_->emplace(std::move(value));
    ready_.set();
  }

  // Returns nothing if the deadline comes first.
  Task<std::optional<T>> get_until(MonoTime deadline) const { return peek(*this, deadline); }
  Task<T> get() const { return value_of(*this); }

 private:
  // These hold a copy, so the Future that was asked may go away during the wait.
  static Task<std::optional<T>> peek(Future self, MonoTime deadline) {
    co_await self.ready_.wait_until(deadline);
    co_return *self.value_;
  }
  static Task<T> value_of(Future self) {
    co_await self.ready_.wait();
    co_return self.value_->value();
  }

  Latch ready_;
  std::shared_ptr<std::optional<T>> value_;
};

// Lets concurrent callers share one run of a call. It must outlive that run.
template <typename T>
class SingleFlight {
 public:
  // Starts the task from `make_task` unless one is under way, and returns the result to come.
  template <typename MakeTask>
  Future<T> join(Loop& loop, MakeTask make_task) {
    if (!result_) {
      result_.emplace(loop);
      loop.spawn(run(make_task(), *result_));
    }
    return *result_;
  }

  bool in_flight() const { return result_.has_value(); }

 private:
  Task<> run(Task<T> task, Future<T> result) {
    result.set(co_await std::move(task));
    result_.reset();
  }

  std::optional<Future<T>> result_;
};

}  // namespace autoscaler
