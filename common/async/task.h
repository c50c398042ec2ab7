#pragma once

#include <exception>
#include <utility>

#include <boost/asio/awaitable.hpp>

namespace autoscaler {

// A coroutine on the Loop. It starts when awaited or spawned, so it takes parameters by value.
template <typename T = void>
using Task = boost::asio::awaitable<T>;

// Cleans up after a wait that is cancelled; see TaskHandle. It does nothing when the task goes on,
// or when Loop::shutdown() destroys it.
template <typename Cleanup>
class OnCancel {
 public:
  explicit OnCancel(Cleanup cleanup) : cleanup_(std::move(cleanup)) {}
  OnCancel(const OnCancel&) = delete;
  OnCancel& operator=(const OnCancel&) = delete;
  ~OnCancel() {
    if (std::uncaught_exceptions() > exceptions_) {
      cleanup_();
    }
  }

 private:
  Cleanup cleanup_;
  int exceptions_ = std::uncaught_exceptions();
};

}  // namespace autoscaler
