#pragma once

#include <map>

#include "k8s/controller/work_queue.h"
#include "runners/lifecycle/registration.h"

namespace autoscaler::runners {

// A work queue for each scope, so that one which is slow at GitHub delays no other.
class ScopeQueues {
 public:
  ScopeQueues(Loop& loop, k8s::WorkQueue::Step step) : loop_(loop), step_(std::move(step)) {}

  void add(const RegistrationScope& registration, const k8s::ObjectKey& key) {
    constexpr std::size_t max_concurrent_calls = 4;
    const k8s::WorkQueue::Options options{"unregister a runner", max_concurrent_calls, "runner"};
    queues_.try_emplace(registration.key(), loop_, options, step_).first->second.add(key);
  }

 private:
  Loop& loop_;
  k8s::WorkQueue::Step step_;
  std::map<RegistrationScope::Key, k8s::WorkQueue> queues_;
};

}  // namespace autoscaler::runners
