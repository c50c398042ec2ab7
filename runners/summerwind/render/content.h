#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>

#include "common/formats/json.h"
#include "runners/summerwind/views.h"

// What a template says, apart from how it is written. ARC stores its copies as Go writes them, with
// empty fields added, false ones dropped, and quantities in other units.
namespace autoscaler::runners::summerwind {

enum class Lists : std::uint8_t {
  by_position,
  by_name,  // For items that have one, so that more may be put between them.
};

// One "path=value" for each value.
using Content = std::set<std::string>;
Content content_of(json::Value value, Lists lists);

// `spec` is the template's. Pods carry the result as a label, so it must never change.
Hash hash_of(const Template& source, json::Value spec);

// Letters and digits that depend only on `seed`, and spell no word. At most 32.
std::string name_from(std::string_view seed, std::size_t length);

// A Kubernetes quantity, such as "500m" or 2.
std::optional<long double> quantity_of(json::Value value);

}  // namespace autoscaler::runners::summerwind
