#pragma once

#include <cstddef>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <variant>

#include "common/async/backoff.h"
#include "k8s/client.h"
#include "k8s/object.h"

namespace autoscaler::k8s {

// Runs a step for each key that is added. Repeats collapse, a key never has two steps at once, and
// a key that is added during its step gets one more.
class WorkQueue {
 public:
  // Nothing is left until the key is added again.
  struct Done {};
  // Run after this long, or sooner if the key is added.
  struct Later {
    Duration delay{};
  };
  // A conflict is retried at once. Any other error backs off, and adding the key does not cut that
  // short.
  using Outcome = std::variant<Done, Later, ApiError>;
  using Step = std::function<Task<Outcome>(ObjectKey)>;

  // In the log, `activity` completes "cannot ...", and `subject` says what a key names.
  WorkQueue(Loop& loop, std::string activity, std::size_t max_concurrent, Step step,
            std::string subject = "pool");

  // The step starts after the caller returns to the loop.
  void add(const ObjectKey& key);

  // Why the key's last step failed, or "".
  std::string problem(const ObjectKey& key) const;

  // Whether no step is under way, waiting for its turn or waiting to be retried.
  bool idle() const { return running_ == 0 && backing_off_ == 0; }

 private:
  struct Item {
    bool active = false;  // In ready_, or running.
    bool dirty = false;
    bool backing_off = false;
    int conflicts = 0;
    std::unique_ptr<Timer> timer;
    // Short enough for a delivery to get a few tries before its deadline.
    Backoff backoff{50ms, 3s};
    std::string problem;
  };

  Task<> work();
  void enqueue(const ObjectKey& key, Item& item);
  void finish(const ObjectKey& key, const Outcome& outcome);
  void back_off(const ObjectKey& key, Item& item, const ApiError& error);
  void wake_after(const ObjectKey& key, Item& item, Duration delay);

  Loop& loop_;
  std::string activity_;
  std::string subject_;
  std::size_t max_concurrent_;
  Step step_;
  std::map<ObjectKey, Item> items_;
  std::deque<ObjectKey> ready_;
  std::size_t running_ = 0;
  std::size_t backing_off_ = 0;
};

}  // namespace autoscaler::k8s
