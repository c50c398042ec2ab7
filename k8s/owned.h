#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "k8s/object.h"

namespace autoscaler::k8s {

// Kubernetes' own, for --cascade=orphan.
inline constexpr const char* orphan_finalizer = "orphan";

struct Owner {
  Kind kind;  // Empty if it is none that the decoder knows.
  ObjectName name;
  Uid uid;
};

// An object with the metadata that decides who deletes it, and when.
struct Owned : Object {
  bool has_finalizer(std::string_view name) const {
    return std::ranges::count(finalizers, name) > 0;
  }
  bool is_owned_by(const Object& other) const { return owner && owner->uid == other.uid; }
  Owner as_owner(Kind kind) const { return {kind, key.name, uid}; }

  std::optional<Owner> owner;  // Its controller.
  std::vector<std::string> finalizers;
  std::optional<Timestamp> deleted;  // For a pod, when its grace period ends.
};

}  // namespace autoscaler::k8s
