#pragma once

#include <map>

#include "k8s/cache/store.h"
#include "runners/lifecycle/pod.h"

namespace autoscaler::runners {

// The nodes that are cordoned, or marked for removal. Without the right to read nodes, there are
// none. `client` must outlive it.
class DrainingNodes {
 public:
  DrainingNodes(Loop& loop, k8s::Client& client);

  void start() { nodes_.start(); }

  // Emitted for a node that has begun to drain.
  Signal<k8s::ObjectName> began;

  // Not if the pod came afterwards: it tolerates that, and so would its successor.
  bool is_draining_under(const RunnerPod& pod) const;

 private:
  struct Node : k8s::Object {
    bool is_draining = false;
  };

  static Node decode(json::Value object);
  void on_change(const k8s::ObjectKey& key);

  Loop& loop_;
  k8s::Store<Node> nodes_;
  std::map<k8s::ObjectName, Timestamp> since_;
};

}  // namespace autoscaler::runners
