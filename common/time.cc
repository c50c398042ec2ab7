#include "common/time.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <utility>

#include <cctz/time_zone.h>

#include "common/text.h"

namespace autoscaler {
namespace {

namespace chrono = std::chrono;

constexpr std::string_view number_characters = "0123456789.";

constexpr std::array<std::pair<std::string_view, double>, 8> nanoseconds_per_unit{{
    {"ns", 1},
    {"us", 1e3},
    {"\u00b5s", 1e3},
    {"\u03bcs", 1e3},
    {"ms", 1e6},
    {"s", 1e9},
    {"m", 60e9},
    {"h", 3600e9},
}};

std::string_view take(std::string_view& text, std::size_t length) {
  const auto taken = text.substr(0, length);
  text.remove_prefix(taken.size());
  return taken;
}

// Takes one number and its unit from the front of `text`, and returns it in nanoseconds.
std::optional<double> take_term(std::string_view& text) {
  const auto number = take(text, text.find_first_not_of(number_characters));
  const auto unit = take(text, text.find_first_of(number_characters));
  double value = 0;
  const auto [end, error] = std::from_chars(number.data(), number.data() + number.size(), value);
  if (error != std::errc{} || end != number.data() + number.size()) {
    return std::nullopt;
  }
  for (const auto& [name, nanoseconds] : nanoseconds_per_unit) {
    if (name == unit) {
      return value * nanoseconds;
    }
  }
  return std::nullopt;
}

}  // namespace

Result<Duration> parse_duration(std::string_view text) {
  std::string_view rest = text;
  const bool negative = rest.starts_with('-');
  if (negative || rest.starts_with('+')) {
    rest.remove_prefix(1);
  }
  if (rest == "0") {
    return Duration::zero();
  }
  double total = 0;
  do {
    const auto term = take_term(rest);
    if (!term) {
      return failure("\"{}\" is not a duration; write a number and h, m, s or ms, as in 1h30m",
                     printable(text, 40));
    }
    total += *term;
  } while (!rest.empty());

  constexpr double go_limit = 0x1p63;
  if (total >= go_limit) {
    return failure("\"{}\" is too long a duration; the limit is 2562047h", printable(text, 40));
  }
  const auto length = chrono::duration_cast<Duration>(chrono::nanoseconds(std::llround(total)));
  return negative ? -length : length;
}

std::optional<Timestamp> parse_timestamp(std::string_view text) {
  static const std::string format = "%E4Y-%m-%dT%H:%M:%E*S%Ez";
  std::string upper(text);  // RFC 3339 also allows "t" and "z".
  std::ranges::replace(upper, 't', 'T');
  std::ranges::replace(upper, 'z', 'Z');
  Timestamp time;
  if (!cctz::parse(format, upper, cctz::utc_time_zone(), &time)) {
    return std::nullopt;
  }
  // An offset can carry the time into a year that four digits cannot write back.
  constexpr Timestamp first = chrono::sys_days(0y / 1 / 1);
  constexpr Timestamp last = chrono::sys_days(10000y / 1 / 1) - 1s;
  return std::clamp(time, first, last);
}

std::string format_timestamp(Timestamp time) {
  static const std::string format = "%E4Y-%m-%dT%H:%M:%SZ";
  return cctz::format(format, time, cctz::utc_time_zone());
}

std::string format_age(chrono::seconds age) {
  if (age >= 1h) {
    return fmt::format("{}h{}m", age / 1h, age % 1h / 1min);
  }
  return age >= 1min ? fmt::format("{}m{}s", age / 1min, age % 1min / 1s)
                     : fmt::format("{}s", std::max(age, 0s).count());
}

}  // namespace autoscaler
