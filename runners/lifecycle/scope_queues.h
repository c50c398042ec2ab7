#pragma once

#include <map>

#include "k8s/controller/work_queue.h"
#include "runners/lifecycle/registration.h"

namespace autoscaler::runners {

// A work queue for each scope, so that one which is slow at GitHub delays no other.
class ScopeQueues {
 public:
  ScopeQueues(Loop& loop, k8s::WorkQueue::Step step,
              k8s::WorkQueue::Options options = {"unregister a runner", 4, "runner"})
      : loop_(loop), step_(std::move(step)), options_(std::move(options)) {}

  void add(const RegistrationScope& registration, const k8s::ObjectKey& key) {
    queues_.try_emplace(registration.key(), loop_, options_, step_).first->second.add(key);
  }

 private:
  Loop& loop_;
  k8s::WorkQueue::Step step_;
  k8s::WorkQueue::Options options_;
  std::map<RegistrationScope::Key, k8s::WorkQueue> queues_;
};

}  // namespace autoscaler::runners
