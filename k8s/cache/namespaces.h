#pragma once

#include <map>

#include "k8s/cache/store.h"

namespace autoscaler::k8s {

// The namespaces that are being deleted. Nothing can be created in one, and whatever goes missing
// there is no fault. `client` must outlive it.
class TerminatingNamespaces {
 public:
  TerminatingNamespaces(Loop& loop, Client& client);

  // Follows namespaces, if it may. Repeating it does nothing.
  void start();

  bool has(const Namespace& ns) const;
  // Whether that is why a creation was refused. If so, it is remembered for a while.
  bool learn(const Namespace& ns, const ApiError& error);

 private:
  Loop& loop_;
  Store<Object> namespaces_;
  bool has_started_ = false;
  std::map<Namespace, MonoTime> learnt_until_;
};

}  // namespace autoscaler::k8s
