#include "k8s/controller/work_queue.h"

#include "common/log.h"

namespace autoscaler::k8s {
namespace {

// Replicas that retry in step can starve each other, so a long run of conflicts gets some jitter.
constexpr int immediate_retries = 3;
constexpr Duration conflict_jitter = 50ms;

// Delays come from wall times, which may step or lie centuries ahead.
constexpr Duration longest_delay = 10min;

}  // namespace

void WorkQueue::add(const ObjectKey& key) {
  Item& item = items_[key];
  item.dirty = true;
  if (!item.active && !item.backing_off) {
    enqueue(key, item);
  }
}

std::string WorkQueue::problem(const ObjectKey& key) const {
  const auto found = items_.find(key);
  return found != items_.end() ? found->second.retry.problem() : "";
}

void WorkQueue::enqueue(const ObjectKey& key, Item& item) {
  item.active = true;
  backing_off_ -= std::exchange(item.backing_off, false) ? 1U : 0U;
  ready_.push_back(key);
  item.timer.reset();
  if (running_ < options_.max_concurrent) {
    ++running_;
    loop_.spawn(work());
  }
}

Task<> WorkQueue::work() {
  while (!ready_.empty()) {
    const ObjectKey key = std::move(ready_.front());
    ready_.pop_front();
    items_.at(key).dirty = false;
    finish(key, co_await step_(key));
    // Most steps await nothing, and those of a thousand pools must not hold up a delivery.
    if (!ready_.empty()) {
      co_await loop_.yield();
    }
  }
  --running_;
}

void WorkQueue::finish(const ObjectKey& key, const StepResult& result) {
  Item& item = items_.at(key);
  item.active = false;
  if (const auto* error = std::get_if<ApiError>(&result)) {
    back_off(key, item, *error);
    return;
  }
  item.retry.reset();
  item.conflicts = 0;
  const auto* later = std::get_if<Later>(&result);
  // Work that is due takes no timer: the queue would look idle, and a shutdown could leave it
  // undone.
  if (item.dirty || (later != nullptr && later->delay <= Duration::zero())) {
    enqueue(key, item);
  } else if (later != nullptr) {
    wake_after(key, item, std::min(later->delay, longest_delay));
  } else {
    items_.erase(key);
  }
}

void WorkQueue::back_off(const ObjectKey& key, Item& item, const ApiError& error) {
  if (error.conflict() && ++item.conflicts <= immediate_retries) {
    enqueue(key, item);
    return;
  }
  item.backing_off = true;
  ++backing_off_;
  if (error.conflict()) {
    wake_after(key, item, loop_.jitter(conflict_jitter));
    return;
  }
  const log::Level level = item.retry.record(error.message);
  // An object that is gone is no fault: its watch is about to say so.
  log::write(error.not_found() ? log::Level::debug : level,
             "cannot " + options_.activity + "; retrying",
             {{options_.subject, key.str()}, {"cause", error.message}});
  wake_after(key, item, item.retry.delay(loop_, error));
}

void WorkQueue::wake_after(const ObjectKey& key, Item& item, Duration delay) {
  item.timer =
      loop_.clock().call_at(loop_.now() + delay, [this, key] { enqueue(key, items_.at(key)); });
}

}  // namespace autoscaler::k8s
