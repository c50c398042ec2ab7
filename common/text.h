#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace autoscaler {

// Case is folded for ASCII only.
bool equal_caseless(std::string_view a, std::string_view b);
std::weak_ordering compare_caseless(std::string_view a, std::string_view b);
std::string to_lower(std::string_view text);

// Removes surrounding white space, and the byte-order mark that Windows editors put first.
std::string_view trim(std::string_view text);

// The trimmed, non-empty pieces between separators.
std::vector<std::string> split(std::string_view text, char separator);

std::string join(const std::vector<std::string>& pieces, std::string_view separator);

// A decimal integer that fills the whole text.
std::optional<std::int64_t> parse_integer(std::string_view text);

// Makes text from outside safe for one line of a log or reply: control characters and invalid UTF-8
// become \xNN, and text past `max_bytes` becomes "...".
std::string printable(std::string_view text, std::size_t max_bytes = 2000);

}  // namespace autoscaler
