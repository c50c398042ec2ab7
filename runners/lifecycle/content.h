#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>

#include "common/formats/json.h"
#include "runners/lifecycle/pod.h"

// What a template says, apart from how it is written. ARC stores its copies as Go writes them, with
// empty fields added, false ones dropped, and quantities in other units.
namespace autoscaler::runners {

enum class Lists : std::uint8_t {
  by_position,
  by_name,  // For items that have one, so that more may be put between them.
};

// One "path=value" for each value.
using Content = std::set<std::string>;
Content content_of(json::Value value, Lists lists);

// Objects carry the result, so it must never change.
Hash hash_of(const Content& content);

// Letters and digits that depend only on `seed`, and spell no word. At most 32.
std::string name_from(std::string_view seed, std::size_t length);

// As Kubernetes makes of a generateName, but it depends only on `seed`.
k8s::ObjectName generated_name(const std::string& prefix, std::string_view seed);

// A Kubernetes quantity, such as "500m" or 2.
std::optional<long double> quantity_of(json::Value value);

}  // namespace autoscaler::runners
