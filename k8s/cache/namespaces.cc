#include "k8s/cache/namespaces.h"

#include "k8s/codec.h"
#include "k8s/resources.h"

namespace autoscaler::k8s {

TerminatingNamespaces::TerminatingNamespaces(Loop& loop, Client& client)
    : loop_(loop),
      namespaces_(loop, client,
                  {.resource = namespace_resource, .best_effort = true, .metadata_only = true},
                  with_metadata<Object>) {}

void TerminatingNamespaces::start() {
  if (!std::exchange(has_started_, true)) {
    namespaces_.start();
  }
}

bool TerminatingNamespaces::has(const Namespace& ns) const {
  if (const auto object = namespaces_.find({.name = ObjectName(ns.str())})) {
    return object->deleting;
  }
  const auto until = learnt_until_.find(ns);
  return until != learnt_until_.end() && loop_.now() < until->second;
}

bool TerminatingNamespaces::learn(const Namespace& ns, const ApiError& error) {
  // Not for long, since another of its name may follow.
  constexpr Duration memory = 20s;
  if (error.namespace_is_terminating) {
    std::erase_if(learnt_until_, [this](const auto& item) { return item.second <= loop_.now(); });
    learnt_until_[ns] = loop_.now() + memory;
  }
  return error.namespace_is_terminating;
}

}  // namespace autoscaler::k8s
