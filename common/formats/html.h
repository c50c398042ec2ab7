#pragma once

#include <string>
#include <string_view>

#include "common/text.h"

namespace autoscaler {

// Makes any text safe in an element, and in a quoted attribute.
inline std::string escaped(std::string_view text) {
  std::string html;
  for (const char c : printable(text, std::string::npos)) {
    if (std::string_view("&<>\"'").find(c) != std::string_view::npos) {
      html += "&#" + std::to_string(static_cast<int>(c)) + ';';
    } else {
      html += c;
    }
  }
  return html;
}

}  // namespace autoscaler
