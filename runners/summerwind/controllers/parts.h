#pragma once

#include "k8s/work_queue.h"
#include "runners/summerwind/controllers/tracker.h"
#include "runners/summerwind/controllers/writer.h"

namespace autoscaler::runners {

using Outcome = k8s::WorkQueue::Outcome;
using Done = k8s::WorkQueue::Done;
using Later = k8s::WorkQueue::Later;

// What the loops share. All of these must outlive them.
struct Parts {
  Timestamp now() const { return to_timestamp(loop.wall_now()); }

  Outcome at(MonoTime time) const { return Later{std::chrono::ceil<Duration>(time - loop.now())}; }
  Outcome at(std::optional<Timestamp> time) const {
    return time ? Outcome(Later{*time - loop.wall_now()}) : Done{};
  }

  Loop& loop;
  const Settings& settings;
  Inventory& inventory;
  Tracker& tracker;
  Writer& writer;
  EventRecorder& events;
  Access& access;
  RunnerLists& runner_lists;
};

// A write that succeeds changes a store, which brings the next step.
inline Outcome outcome_of(const k8s::ApiResult<>& written) {
  return written ? Outcome(Done{}) : written.error();
}

// A WorkQueue for pools, whose keys may repeat among their kinds.
class PoolQueue {
 public:
  PoolQueue(Loop& loop, const std::string& activity, std::size_t max_concurrent,
            const std::function<Task<Outcome>(PoolId)>& step) {
    for (const Kind kind : workload_kinds) {
      queues_.try_emplace(kind, loop, activity, max_concurrent, [step, kind](k8s::ObjectKey key) {
        return step({kind, std::move(key)});
      });
    }
  }

  void add(const PoolId& pool) { queues_.at(pool.kind).add(pool.key); }

 private:
  std::map<Kind, k8s::WorkQueue> queues_;
};

}  // namespace autoscaler::runners
