#pragma once

#include <cstddef>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <variant>

#include "k8s/retry.h"

namespace autoscaler::k8s {

// What a step comes to.
struct Done {};  // Nothing is left until the key is added again.
struct Later {   // Run after this long, or sooner if the key is added.
  Duration delay{};
};
// A conflict is retried at once. Any other error backs off, and adding the key does not cut that
// short.
using StepResult = std::variant<Done, Later, ApiError>;

inline StepResult requeue_at(const Loop& loop, MonoTime time) {
  return Later{std::chrono::ceil<Duration>(time - loop.now())};
}

// With no time, there is nothing to come back for.
inline StepResult requeue_at(const Loop& loop, std::optional<Timestamp> time) {
  return time ? StepResult(Later{*time - loop.wall_now()}) : Done{};
}

// A write that succeeds changes a store, which brings the next step.
inline StepResult result_of(const ApiResult<>& written) {
  return written ? StepResult(Done{}) : written.error();
}

// Runs a step for each key that is added. Repeats collapse, a key never has two steps at once, and
// a key that is added during its step gets one more.
class WorkQueue {
 public:
  using Step = std::function<Task<StepResult>(ObjectKey)>;

  struct Options {
    std::string activity;  // In the log, it completes "cannot ...".
    std::size_t max_concurrent = 1;
    std::string subject = "pool";  // What a key names.
  };

  WorkQueue(Loop& loop, Options options, Step step)
      : loop_(loop), options_(std::move(options)), step_(std::move(step)) {}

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
    Retry retry{50ms, 3s};
  };

  Task<> work();
  void enqueue(const ObjectKey& key, Item& item);
  void finish(const ObjectKey& key, const StepResult& result);
  void back_off(const ObjectKey& key, Item& item, const ApiError& error);
  void wake_after(const ObjectKey& key, Item& item, Duration delay);

  Loop& loop_;
  Options options_;
  Step step_;
  std::map<ObjectKey, Item> items_;
  std::deque<ObjectKey> ready_;
  std::size_t running_ = 0;
  std::size_t backing_off_ = 0;
};

}  // namespace autoscaler::k8s
