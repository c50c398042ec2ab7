#include "k8s/cache/watch_framer.h"

#include <utility>

#include "common/text.h"

namespace autoscaler::k8s {

bool WatchFramer::feed(std::string_view bytes,
                       const std::function<bool(std::string_view)>& on_event) {
  while (!bytes.empty()) {
    const auto end = bytes.find('\n');
    std::string_view line = bytes.substr(0, end);
    if (partial_.size() + line.size() > max_bytes_) {
      overflowed_ = true;
      return false;
    }
    if (end == std::string_view::npos) {
      partial_ += line;
      return true;
    }
    bytes.remove_prefix(end + 1);

    // Most events arrive whole, and are not copied.
    std::string joined = std::exchange(partial_, {});
    if (!joined.empty()) {
      line = joined.append(line);
    }
    if (!trim(line).empty() && !on_event(line)) {
      return false;
    }
  }
  return true;
}

}  // namespace autoscaler::k8s
