#include "runners/lifecycle/rules/quota.h"

#include <algorithm>
#include <map>

#include "common/text.h"
#include "k8s/quantity.h"

namespace autoscaler::runners {
namespace {

// A refusal ends like "requested: cpu=2,pods=1, used: cpu=3,pods=2, limited: cpu=4,pods=2".
std::map<std::string, long double> amounts_after(std::string_view heading,
                                                 std::string_view refusal) {
  const std::size_t at = refusal.find(heading);
  const auto rest = at != std::string_view::npos ? refusal.substr(at + heading.size()) : "";
  std::map<std::string, long double> amounts;
  for (const std::string& item : split(rest.substr(0, rest.find(' ')), ',')) {
    if (const auto parts = split(item, '='); parts.size() == 2) {
      amounts[parts[0]] = k8s::parse_quantity(parts[1]).value_or(0);
    }
  }
  return amounts;
}

}  // namespace

bool would_fit_an_emptier_quota(std::string_view refusal) {
  const auto limits = amounts_after(" limited: ", refusal);
  return refusal.find("exceeded quota") != std::string_view::npos &&
         std::ranges::none_of(amounts_after(" requested: ", refusal), [&](const auto& request) {
           const auto limit = limits.find(request.first);
           return limit != limits.end() && request.second > limit->second;
         });
}

}  // namespace autoscaler::runners
