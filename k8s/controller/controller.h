#pragma once

#include <functional>
#include <map>
#include <memory>
#include <vector>

#include "k8s/cache/store.h"
#include "k8s/controller/work_queue.h"
#include "k8s/owned.h"

namespace autoscaler::k8s {

class Gate;

// A work queue, with what adds to it and what holds it back. Its owner declares those once, as with
// controller-runtime's builder:
//
//   controller_.watches(deployments.changed)
//       .owns(replica_sets, deployment_kind)
//       .gated_by(gate)
//       .requeues_each_term([&] { return deployments.keys(); });
//
// Everything that it is given must outlive it.
class Controller {
 public:
  using Options = WorkQueue::Options;
  using Step = WorkQueue::Step;

  Controller(Loop& loop, Options options, Step step);
  Controller(const Controller&) = delete;
  Controller& operator=(const Controller&) = delete;
  ~Controller() = default;

  // Each key that `source` emits gets a step.
  Controller& watches(Signal<ObjectKey>& source);

  // The same for its objects of one kind.
  Controller& watches(Signal<ObjectRef>& source, Kind kind);

  // `key_for` says which key a change is work for, if any.
  template <typename... Args, typename KeyFor>
  Controller& watches(Signal<Args...>& source, KeyFor key_for) {
    source.subscribe([this, key_for](const Args&... change) {
      if (const std::optional<ObjectKey> key = key_for(change...)) {
        add(*key);
      }
    });
    return *this;
  }

  // A change to one of `children` is work for its owner of that kind, and for the owner that it
  // had.
  template <typename View>
  Controller& owns(Store<View>& children, Kind owner_kind) {
    return owns(children, owner_kind, [&children](const ObjectKey& key) {
      const auto child = children.find(key);
      return child ? child->owner : std::nullopt;
    });
  }

  // No step begins while the gate is closed. `forget` then runs in its place, to drop what is
  // remembered of the key.
  Controller& gated_by(Gate& gate, std::function<void(const ObjectKey&)> forget = nullptr);

  // Whenever the gate opens or closes, `keys` get a step: others may have written meanwhile, and
  // what was turned away is owed. Call it after gated_by().
  Controller& requeues_each_term(std::function<std::vector<ObjectKey>()> keys);

  // As WorkQueue's.
  void add(const ObjectKey& key) { queue_.add(key); }
  std::string problem(const ObjectKey& key) const { return queue_.problem(key); }
  bool idle() const { return queue_.idle(); }

 private:
  Controller& owns(ObjectStore& children, Kind owner_kind,
                   std::function<std::optional<Owner>(const ObjectKey&)> owner_of);
  Task<StepResult> turn_away(ObjectKey key);

  Step step_;
  Gate* gate_ = nullptr;
  std::function<void(const ObjectKey&)> forget_;
  WorkQueue queue_;
};

}  // namespace autoscaler::k8s
