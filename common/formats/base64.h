#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace autoscaler {

std::string encode_base64(std::string_view bytes);

// Skips white space.
std::optional<std::string> decode_base64(std::string_view text);

}  // namespace autoscaler
