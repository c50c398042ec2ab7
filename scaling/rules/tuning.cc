#include "scaling/rules/tuning.h"

#include <charconv>
#include <limits>

#include "common/text.h"

namespace autoscaler::scaling {
namespace {

std::optional<double> parse_share(std::string_view text) {
  if (!text.ends_with('%')) {
    return std::nullopt;
  }
  text = trim(text.substr(0, text.size() - 1));
  double percent = 0;
  const auto* const end = std::to_address(text.end());
  const auto parsed = std::from_chars(std::to_address(text.begin()), end, percent);
  return parsed.ptr == end && percent >= 1 && percent <= 99.9 ? std::optional(percent / 100)
                                                              : std::nullopt;
}

std::optional<int> parse_count(std::string_view text) {
  const auto count = parse_integer(text);
  return count >= 0 && count <= std::numeric_limits<int>::max()
             ? std::optional(static_cast<int>(*count))
             : std::nullopt;
}

std::optional<Duration> parse_patience(std::string_view text) {
  const auto duration = parse_duration(to_lower(text));
  return duration && *duration >= 0s ? std::optional(*duration) : std::nullopt;
}

}  // namespace

Tuning read_tuning(const k8s::Labels& annotations, std::vector<std::string>& problems) {
  const auto read = [&](std::string_view name, auto parse, std::string_view rule) {
    const auto found = annotations.find(name);
    const auto value = found != annotations.end() ? parse(trim(found->second)) : std::nullopt;
    if (found != annotations.end() && !value) {
      problems.push_back(
          fmt::format("{}{} is ignored: it must be {}", k8s::annotation_prefix, name, rule));
    }
    return value;
  };
  return {read("start-at-once", parse_share, R"(a percentage from 1% to 99.9%, such as "90%")"),
          read("max-spare", parse_count, R"(a whole number, such as "10")"),
          read("fallback-after", parse_patience, R"(a duration, such as "3m", or "0" for never)")};
}

}  // namespace autoscaler::scaling
