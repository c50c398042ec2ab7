#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "k8s/object.h"

namespace autoscaler::k8s {

// A field that we read, with the type that the schema demands of it.
struct Field {
  enum class Type : std::uint8_t { string, integer, boolean, strings, string_map, object, objects };

  std::string path;  // Such as "spec.minReplicas".
  Type type;
};

// A custom resource that something of ours depends on.
struct Definition {
  Resource resource;
  std::string without;          // What is lost while it is not installed; empty if it must be.
  std::string_view comes_with;  // Another program that installs it, if any.
  // Saved manifests of this kind are read if there are any. A field comes after the one that holds
  // it.
  std::vector<Field> saved_fields;
  std::string_view folder;  // Of ours, under deploy/crds. It ends in a slash, or is empty.
};

}  // namespace autoscaler::k8s
