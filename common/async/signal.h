#pragma once

#include <functional>
#include <utility>
#include <vector>

namespace autoscaler {

// Tells any number of subscribers of a change, at once and in the order in which they subscribed.
// A subscription lasts for good, so a subscriber must live for as long as the loop runs.
template <typename... Args>
class Signal {
 public:
  // Never from inside a subscriber of this signal.
  void subscribe(std::function<void(const Args&...)> subscriber) {
    subscribers_.push_back(std::move(subscriber));
  }

  void emit(const Args&... args) const {
    for (const auto& subscriber : subscribers_) {
      subscriber(args...);
    }
  }

 private:
  std::vector<std::function<void(const Args&...)>> subscribers_;
};

}  // namespace autoscaler
