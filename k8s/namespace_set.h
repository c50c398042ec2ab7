#pragma once

#include <set>
#include <utility>

#include "k8s/object.h"

namespace autoscaler::k8s {

// Some namespaces, or all of them, which is the default.
class NamespaceSet {
 public:
  NamespaceSet() = default;
  // As in the API, the empty name stands for all.
  NamespaceSet(Namespace only) : names_{std::move(only)} {}
  explicit NamespaceSet(std::set<Namespace> names) {
    if (!names.empty()) {
      names_ = std::move(names);
    }
  }

  bool is_all() const { return names_.begin()->empty(); }
  bool contains(const Namespace& ns) const { return is_all() || names_.contains(ns); }
  // What to name in calls and roles, to cover it. For all, that is the empty name.
  const std::set<Namespace>& each() const { return names_; }

 private:
  std::set<Namespace> names_{Namespace()};
};

}  // namespace autoscaler::k8s
