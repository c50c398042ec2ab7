#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "k8s/object.h"

namespace autoscaler::k8s {

// One rule of a role, and what depends on it.
struct Permission {
  enum class Need : std::uint8_t {
    required,
    optional,     // What is lost without it is in `without`.
    situational,  // Only some clusters or features ask for it, so its lack is no finding.
  };

  // Such as "runners/status".
  std::string resource_name() const {
    return fmt::format("{}{}{}", resource.plural, subresource.empty() ? "" : "/", subresource);
  }

  Permission&& on(std::string_view part) && {
    subresource = part;
    return std::move(*this);
  }
  Permission&& named(ObjectName only) && {
    name = std::move(only);
    return std::move(*this);
  }
  Permission&& or_else(std::string loss) && {
    need = Need::optional;
    without = std::move(loss);
    return std::move(*this);
  }
  Permission&& situational() && {
    need = Need::situational;
    return std::move(*this);
  }

  bool operator==(const Permission&) const = default;

  Resource resource;
  Namespace ns;  // Empty for all.
  std::vector<std::string_view> verbs;
  std::string_view subresource;
  ObjectName name;  // Empty for any.
  Need need = Need::required;
  std::string without;
};

// Begins a rule: allow({"patch"}, pod_resource, ns).on("status").or_else("pods show no status").
inline Permission allow(std::vector<std::string_view> verbs, Resource resource, Namespace ns = {}) {
  return {resource, std::move(ns), std::move(verbs)};
}

}  // namespace autoscaler::k8s
