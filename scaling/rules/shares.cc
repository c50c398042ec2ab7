#include "scaling/rules/shares.h"

#include <algorithm>
#include <limits>
#include <tuple>

namespace autoscaler::scaling {
namespace {

// Raises the shares towards `wanted` as water fills a vessel, until they add up to `cap`.
void fill(std::vector<int>& shares, std::span<const Claim> claims, int Claim::* wanted, int cap) {
  const auto at_level = [&](std::size_t i, int level) {
    return std::max(shares[i], std::min(claims[i].*wanted, level));
  };
  const auto total_at = [&](int level) {
    std::int64_t total = 0;
    for (std::size_t i = 0; i < claims.size(); ++i) {
      total += at_level(i, level);
    }
    return total;
  };
  // The highest level that fits. Counts can be huge, so places are not given one by one.
  int level = 0;
  for (int step = 1 << (std::numeric_limits<int>::digits - 1); step > 0; step /= 2) {
    level += total_at(level + step) <= cap ? step : 0;
  }
  const std::int64_t left = cap - total_at(level);

  std::vector<std::size_t> tied;
  for (std::size_t i = 0; i < claims.size(); ++i) {
    shares[i] = at_level(i, level);
    if (shares[i] == level && claims[i].*wanted > level) {
      tied.push_back(i);
    }
  }
  std::ranges::sort(tied, {}, [&](std::size_t i) {
    const Claim& claim = claims[i];
    return std::pair(level < claim.jobs
                         ? claim.waiting.at(static_cast<std::size_t>(level - claim.running))
                         : Claim::Wait(),
                     std::tie(claim.pool));
  });
  tied.resize(static_cast<std::size_t>(std::clamp<std::int64_t>(left, 0, std::ssize(tied))));
  for (const std::size_t i : tied) {
    ++shares[i];
  }
}

}  // namespace

std::vector<int> share_out(int concurrent, std::span<const Claim> claims) {
  std::vector<int> shares;
  std::ranges::transform(claims, std::back_inserter(shares), &Claim::running);
  for (const auto wanted : {&Claim::jobs, &Claim::demand, &Claim::held}) {
    fill(shares, claims, wanted, concurrent);
  }
  return shares;
}

int ceiling_of(int share, int own, std::int64_t others, std::int64_t cap) {
  return static_cast<int>(std::min<std::int64_t>(share, std::max<std::int64_t>(own, cap - others)));
}

}  // namespace autoscaler::scaling
