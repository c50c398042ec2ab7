#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <string_view>

namespace autoscaler::k8s {

// Cuts a watch's bytes into events, one a line, however the network divides them.
class WatchFramer {
 public:
  // Many times etcd's limit on an object.
  explicit WatchFramer(std::size_t max_event_bytes = 32U << 20U) : max_bytes_(max_event_bytes) {}

  // Returns false, and wants no more bytes, once `on_event` does or an event is too long.
  bool feed(std::string_view bytes, const std::function<bool(std::string_view)>& on_event);

  bool overflowed() const { return overflowed_; }

 private:
  std::size_t max_bytes_;
  std::string partial_;
  bool overflowed_ = false;
};

}  // namespace autoscaler::k8s
