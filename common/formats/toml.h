#pragma once

// TOML, to and from the JSON that it stands for.

#include <string>

#include "common/formats/json.h"

namespace autoscaler {

inline constexpr std::size_t max_toml_bytes = 16U << 10U;

// It refuses dates and times, and more than 16 levels. An error gives a place, and quotes nothing.
Result<json::Document> parse_toml(std::string_view text);

// From an object. Nulls are left out.
std::string write_toml(json::Value table);

}  // namespace autoscaler
