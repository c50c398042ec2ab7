#include "k8s/quantity.h"

#include <charconv>
#include <cmath>

namespace autoscaler::k8s {

std::optional<long double> parse_quantity(std::string_view text) {
  double number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc()) {
    return std::nullopt;
  }
  const std::string_view unit(end, text.data() + text.size());
  if (unit.empty()) {
    return number;
  }
  constexpr std::string_view decimal = "num.kMGTPE";
  constexpr std::string_view binary = ".KMGTPE";
  if (const auto at = decimal.find(unit[0]); at != std::string_view::npos && unit.size() == 1) {
    return number * std::pow(1000.0L, static_cast<int>(at) - 3);
  }
  if (const auto at = binary.find(unit[0]); at != std::string_view::npos && unit.substr(1) == "i") {
    return number * std::pow(1024.0L, static_cast<int>(at));
  }
  return std::nullopt;
}

}  // namespace autoscaler::k8s
